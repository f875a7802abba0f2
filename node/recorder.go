package node

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"bbnode/engine"
	"bbnode/ir"
	"bbnode/store"
)

// recorder keeps a session's checkpoints and rounds: it hands them to the saver, and remembers
// what status and export need, so that they never wait for training or the disk.
type recorder struct {
	*store.Saver

	mu         sync.Mutex
	latest     *ir.Checkpoint
	savedRound int64
	saveErr    error
	// lastEnd is when the last round ended, or the clock was started.
	lastEnd time.Time
	// seconds has the times of the recent rounds.
	seconds []float64
	rounds  int
}

func newRecorder(s *store.Store, every time.Duration, from *ir.Checkpoint, saved func(*ir.Checkpoint, error)) *recorder {
	r := &recorder{latest: from, lastEnd: time.Now()}
	if from != nil {
		r.savedRound = from.Round
	}
	r.Saver = store.NewSaver(s, every, func(c *ir.Checkpoint, err error) {
		r.mu.Lock()
		repeated := err != nil && r.saveErr != nil
		if r.saveErr = err; err == nil {
			r.savedRound = c.Round
		}
		r.mu.Unlock()
		if !repeated {
			saved(c, err)
		}
	})
	return r
}

func saveWarning(err error) string {
	return fmt.Sprintf("saving a checkpoint failed, and will be tried again: %v", err)
}

func (r *recorder) startClock() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lastEnd = time.Now()
}

func (r *recorder) submit(c *ir.Checkpoint) {
	r.mu.Lock()
	r.latest = c
	r.mu.Unlock()
	r.Submit(c)
}

func (r *recorder) endRound(end engine.RoundEnd) {
	r.mu.Lock()
	now := time.Now()
	seconds := now.Sub(r.lastEnd).Seconds()
	// The first round's time may include catching up, so it counts only while it is the only one.
	if r.rounds++; r.rounds == 2 || len(r.seconds) == paceRounds {
		r.seconds = r.seconds[1:]
	}
	r.lastEnd, r.seconds = now, append(r.seconds, seconds)
	r.mu.Unlock()
	r.Record(store.Round{Round: end.Round, Ended: now, Seconds: seconds, Metrics: end.Metrics})
}

// snapshot is the checkpoint of the last round's end, saved or not; nil if there is none.
func (r *recorder) snapshot() *ir.Checkpoint {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest
}

// saving gives the last round that is on disk, and why a later one is not.
func (r *recorder) saving() (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.savedRound, r.saveErr
}

// pace gives the median time of a round, and how long the current one has run, in seconds.
func (r *recorder) pace() (median, current float64) {
	r.mu.Lock()
	seconds, current := slices.Clone(r.seconds), time.Since(r.lastEnd).Seconds()
	r.mu.Unlock()
	if n := len(seconds); n > 0 {
		slices.Sort(seconds)
		median = (seconds[n/2] + seconds[(n-1)/2]) / 2
	}
	return median, current
}
