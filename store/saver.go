package store

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"bbnode/ir"
)

// retryDelay is the time between attempts to save a checkpoint.
const retryDelay = 2 * time.Second

// Saver writes checkpoints behind the running job, one at a time. Of those that are submitted
// meanwhile only the newest is written. It is safe for concurrent use.
type Saver struct {
	save     func(*ir.Checkpoint, []Round) error
	history  func() ([]Round, error)
	interval time.Duration
	report   func(*ir.Checkpoint, error)

	wake    chan struct{}
	closing chan struct{}
	close   sync.Once
	stopped chan struct{}
	err     error // of the last attempt; read once stopped

	mu       sync.Mutex
	unsaved  *ir.Checkpoint // the newest, while it is still to be written
	urgent   bool           // it must not wait for the interval
	rounds   []Round        // the end of the history, still to be written
	recorded int            // calls of Record
}

// NewSaver starts a saver. It calls report, on its own goroutine, after each attempt at a
// checkpoint: without an error it is durable; with one it is tried again until a newer one takes its place.
//
// After a write the next checkpoint waits for interval, and at least for a short rest, unless it is Done or Awaited.
func NewSaver(s *Store, interval time.Duration, report func(*ir.Checkpoint, error)) *Saver {
	return startSaver(s.Save, s.History, interval, report)
}

func startSaver(save func(*ir.Checkpoint, []Round) error, history func() ([]Round, error),
	interval time.Duration, report func(*ir.Checkpoint, error),
) *Saver {
	s := &Saver{
		save: save, history: history, interval: interval, report: report,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	go s.run()
	return s
}

// Submit hands over a checkpoint. It does not block.
func (s *Saver) Submit(c *ir.Checkpoint) {
	s.mu.Lock()
	s.urgent = s.urgent || c.Done || c.Awaited
	s.unsaved = c
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Record adds a round to the history. It is written with the next checkpoint.
func (s *Saver) Record(round Round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorded++
	s.rounds = append(s.rounds, round)
	s.rounds = s.rounds[max(0, len(s.rounds)-maxHistory):]
}

// History is [Store.History] with the rounds that are yet to be written.
func (s *Saver) History() ([]Round, error) {
	s.mu.Lock()
	unsaved := slices.Clone(s.rounds) // taken first, so that a round on its way to disk is not missed
	s.mu.Unlock()
	saved, err := s.history()
	return inOrder(append(saved, unsaved...)), err
}

// Close makes a last attempt to write what is pending, and gives its error.
func (s *Saver) Close() error {
	s.close.Do(func() { close(s.closing) })
	<-s.stopped
	return s.err
}

func (s *Saver) run() {
	defer close(s.stopped)
	var pause <-chan time.Time // nil once the interval or the delay after a failure has passed
	for closing := false; !closing; {
		select {
		case <-s.wake:
		case <-pause:
			pause = nil
		case <-s.closing:
			closing = true
		}
		s.mu.Lock()
		due := s.unsaved != nil && (pause == nil || s.urgent || closing)
		s.mu.Unlock()
		if !due {
			continue
		}
		began := time.Now()
		if s.write(); s.err != nil {
			pause = time.After(retryDelay)
		} else {
			pause = time.After(max(s.interval, restAfter(time.Since(began))))
		}
	}
}

// restAfter keeps rounds that are quicker than the disk from having it written without a break: the
// saver works for about a fifth of the time at most.
func restAfter(write time.Duration) time.Duration {
	const shortest, longest = 500 * time.Millisecond, 10 * time.Second
	return min(max(4*write, shortest), longest)
}

func (s *Saver) write() {
	s.mu.Lock()
	c, rounds, recorded := s.unsaved, s.rounds, s.recorded
	s.unsaved, s.urgent = nil, false
	s.mu.Unlock()

	s.err = s.save(c, rounds)

	s.mu.Lock()
	if s.err != nil {
		s.unsaved = cmp.Or(s.unsaved, c)
	} else {
		since := min(s.recorded-recorded, len(s.rounds))
		s.rounds = s.rounds[len(s.rounds)-since:]
	}
	s.mu.Unlock()
	s.report(c, s.err)
}
