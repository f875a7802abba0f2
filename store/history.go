package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"bbnode/store/internal/storepb"
)

// Round is an entry of the history.
type Round struct {
	// Round is the number of rounds that were finished with this one.
	Round int64
	Ended time.Time
	// Seconds is the wall time that it took.
	Seconds float64
	Metrics map[string]float64
}

// History gives the saved rounds in order. Of a round that was repeated it has the last run.
func (s *Store) History() ([]Round, error) {
	var rounds []Round
	var m storepb.Round
	err := s.scan(roundPrefix, &m, func() {
		round := Round{Round: m.Round, Seconds: m.Seconds, Metrics: m.Metrics}
		if m.Ended != 0 {
			round.Ended = time.Unix(0, m.Ended)
		}
		rounds = append(rounds, round)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of %s: %w", s.dir, err)
	}
	return inOrder(rounds), nil
}

// inOrder sorts rounds, and keeps the last entry for each.
func inOrder(rounds []Round) []Round {
	slices.Reverse(rounds)
	slices.SortStableFunc(rounds, func(a, b Round) int { return cmp.Compare(a.Round, b.Round) })
	return slices.CompactFunc(rounds, func(a, b Round) bool { return a.Round == b.Round })
}

// stageRounds gives the entries for rounds, to be committed with a checkpoint. Those that one
// transaction has no room for are committed here, ahead of it.
func (s *Store) stageRounds(rounds []Round) ([]entry, error) {
	const entryOverhead = 128 // more than Badger counts beside the value
	var entries []entry
	size := 0
	for _, round := range rounds {
		m := &storepb.Round{Round: round.Round, Seconds: round.Seconds, Metrics: round.Metrics}
		if !round.Ended.IsZero() {
			m.Ended = round.Ended.UnixNano()
		}
		// The keys form a ring, so that old rounds give way.
		e, err := messageEntry(fmt.Sprintf("%s%06d", roundPrefix, round.Round%maxHistory), m)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
		if size += len(e.value) + entryOverhead; size > maxInline/4 {
			if err := s.commit(entries...); err != nil {
				return nil, err
			}
			entries, size = nil, 0
		}
	}
	return entries, nil
}
