package wire

import (
	"context"
	"slices"
	"sync"
	"time"
)

// budget rations the memory of received messages.
//
// Bytes are arriving while a peer is still sending them, and held once only this node decides when
// they are given back. A message that is whole on disk waits for held bytes alone, so no peer can
// keep it waiting. Each of the two is at most the limit, or else a single message.
type budget struct {
	limit int64

	mu             sync.Mutex
	arriving, held int64
	line           []*int64      // the sizes of those who wait to hold, in order
	changed        chan struct{} // closed when somebody may go on; nil while nobody waits
}

func (b *budget) fits(used, size int64) bool { return used == 0 || used+size <= b.limit }

// reserve waits for room for arriving bytes. It gives up once nothing has changed for as long as
// patience, as behind a slow peer, or others have kept taking the room for maxPatience times that.
func (b *budget) reserve(ctx context.Context, size int64, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, maxPatience*patience)
	defer cancel()
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.line) > 0 || !b.fits(b.arriving+b.held, size) {
		still, cancel := context.WithTimeout(ctx, patience)
		err := b.wait(still)
		if cancel(); err != nil {
			return err
		}
	}
	b.arriving += size
	return nil
}

// hold waits, in line, for room for held bytes.
func (b *budget) hold(ctx context.Context, size int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.line) > 0 || !b.fits(b.held, size) {
		place := new(size)
		b.line = append(b.line, place)
		defer func() {
			b.line = slices.DeleteFunc(b.line, func(p *int64) bool { return p == place })
			b.announce()
		}()
		for b.line[0] != place || !b.fits(b.held, size) {
			if err := b.wait(ctx); err != nil {
				return err
			}
		}
	}
	b.held += size
	return nil
}

// adjust adds to the arriving and the held bytes.
func (b *budget) adjust(arriving, held int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arriving += arriving
	b.held += held
	b.announce()
}

func (b *budget) announce() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

// wait gives up b.mu until something has changed.
func (b *budget) wait(ctx context.Context) error {
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	changed := b.changed
	b.mu.Unlock()
	defer b.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
