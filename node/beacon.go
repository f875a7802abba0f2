package node

import "sync"

// beacon wakes all who wait on it.
type beacon struct {
	mu     sync.Mutex
	raised chan struct{}
}

// next is closed by the next raise. Take it before looking at what may change.
func (b *beacon) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.raised == nil {
		b.raised = make(chan struct{})
	}
	return b.raised
}

func (b *beacon) raise() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.raised != nil {
		close(b.raised)
		b.raised = nil
	}
}
