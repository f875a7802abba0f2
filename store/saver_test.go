package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bbnode/ir"
)

// slowStore takes a second of the test's own clock for each save, and logs the reports.
type slowStore struct {
	start   time.Time
	failing int        // saves
	mu      sync.Mutex // guards rounds
	rounds  []Round
	log     []string
}

func (s *slowStore) saver(interval time.Duration) *Saver {
	s.start = time.Now()
	save := func(_ *ir.Checkpoint, rounds []Round) error {
		time.Sleep(time.Second)
		if s.failing--; s.failing >= 0 {
			return errDiskFull
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.rounds = append(s.rounds, rounds...)
		return nil
	}
	history := func() ([]Round, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Clone(s.rounds), nil
	}
	return startSaver(save, history, interval, func(c *ir.Checkpoint, err error) {
		s.log = append(s.log, fmt.Sprintf("%v: %d %v", time.Since(s.start), c.ID, err == nil))
	})
}

func TestSaver(t *testing.T) {
	round := func(n int64) *ir.Checkpoint { return &ir.Checkpoint{ID: uint64(n), Round: n} }
	for name, test := range map[string]struct {
		interval time.Duration
		failing  int
		submit   []*ir.Checkpoint
		want     []string
	}{
		"the newest wins, after a rest": {0, 0, []*ir.Checkpoint{round(1), round(2), round(3)}, []string{"1s: 1 true", "6s: 3 true"}},
		"the interval":                  {10 * time.Second, 0, []*ir.Checkpoint{round(1), round(2)}, []string{"1s: 1 true", "12s: 2 true"}},
		"Close does not wait":           {time.Hour, 0, []*ir.Checkpoint{round(1), round(2)}, []string{"1s: 1 true", "1m1s: 2 true"}},
		"nor does the end":              {time.Hour, 0, []*ir.Checkpoint{round(1), {ID: 2, Round: 2, Done: true}}, []string{"1s: 1 true", "2s: 2 true"}},
		"nor does a Save op":            {time.Hour, 0, []*ir.Checkpoint{round(1), {ID: 2, Round: 1, Awaited: true}, round(3)}, []string{"1s: 1 true", "2s: 3 true"}},
		"a failure is retried":          {0, 2, []*ir.Checkpoint{round(1)}, []string{"1s: 1 false", "4s: 1 false", "7s: 1 true"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				disk := &slowStore{failing: test.failing}
				saver := disk.saver(test.interval)
				for _, c := range test.submit {
					saver.Record(Round{Round: int64(c.ID)})
					saver.Submit(c)
					synctest.Wait()
				}
				if history, _ := saver.History(); len(history) != len(test.submit) {
					t.Errorf("before anything is saved, the history is %v", history)
				}
				time.Sleep(time.Minute)
				check(t, saver.Close())
				if !slices.Equal(disk.log, test.want) || len(disk.rounds) != len(test.submit) {
					t.Errorf("got %q and the rounds %v, want %q", disk.log, disk.rounds, test.want)
				}
			})
		})
	}
}

func TestSaverCloseReportsALastingFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saver := (&slowStore{failing: 100}).saver(0)
		saver.Submit(&ir.Checkpoint{})
		if err := saver.Close(); !errors.Is(err, errDiskFull) {
			t.Errorf("got %v", err)
		}
	})
}
