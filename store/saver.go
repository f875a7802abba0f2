package store

import (
	"slices"
	"sync"
	"time"
)

// retryDelay is the time between attempts to save a checkpoint.
const retryDelay = 2 * time.Second

// Saver writes checkpoints behind the running job, one at a time. Of those that are submitted
// meanwhile only the newest is written. It is safe for concurrent use.
type Saver struct {
	save     func(*Checkpoint, []Round) error
	history  func() ([]Round, error)
	interval time.Duration
	report   func(*Checkpoint, error)

	wake    chan struct{}
	closing chan struct{}
	close   sync.Once
	stopped chan struct{}
	err     error // of the last attempt; read once stopped

	mu       sync.Mutex
	latest   *Checkpoint
	unsaved  bool    // latest is still to be written
	urgent   bool    // and must not wait for the interval
	rounds   []Round // the end of the history, still to be written
	recorded int     // calls of Record
}

// NewSaver starts a saver. It calls report, on its own goroutine, after each attempt: without an
// error the checkpoint is durable; with one it is tried again until a newer one takes its place.
//
// After a write the next checkpoint waits for interval, unless it is Done or Awaited.
func NewSaver(s *Store, interval time.Duration, report func(*Checkpoint, error)) *Saver {
	return startSaver(s.Save, s.History, interval, report)
}

func startSaver(save func(*Checkpoint, []Round) error, history func() ([]Round, error),
	interval time.Duration, report func(*Checkpoint, error),
) *Saver {
	s := &Saver{
		save: save, history: history, interval: interval, report: report,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	go s.run()
	return s
}

// Submit hands over a checkpoint. It does not block.
func (s *Saver) Submit(c *Checkpoint) {
	s.mu.Lock()
	s.urgent = s.urgent || c.Done || c.Awaited
	s.latest, s.unsaved = c, true
	s.mu.Unlock()
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Record adds a round to the history. It is written with the next checkpoint, or by Close.
func (s *Saver) Record(round Round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recorded++
	s.rounds = append(s.rounds, round)
	s.rounds = s.rounds[max(0, len(s.rounds)-MaxHistory):]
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
	for {
		select {
		case <-s.wake:
		case <-pause:
			pause = nil
		case <-s.closing:
			s.mu.Lock()
			pending := s.unsaved || s.latest != nil && len(s.rounds) > 0
			s.mu.Unlock()
			if pending {
				s.write()
			}
			return
		}
		s.mu.Lock()
		due := s.unsaved && (pause == nil || s.urgent)
		s.mu.Unlock()
		if !due {
			continue
		}
		if s.write(); s.err != nil {
			pause = time.After(retryDelay)
		} else {
			pause = time.After(s.interval)
		}
	}
}

func (s *Saver) write() {
	s.mu.Lock()
	c, rounds, recorded := s.latest, s.rounds, s.recorded
	s.unsaved, s.urgent = false, false
	s.mu.Unlock()

	s.err = s.save(c, rounds)

	s.mu.Lock()
	if s.err != nil {
		s.unsaved = true
	} else {
		since := min(s.recorded-recorded, len(s.rounds))
		s.rounds = s.rounds[len(s.rounds)-since:]
	}
	s.mu.Unlock()
	s.report(c, s.err)
}
