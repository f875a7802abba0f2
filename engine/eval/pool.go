package eval

import (
	"math/bits"

	"bbnode/ir/tensor"
)

// buffer is a tensor whose memory belongs to a pool, or a view of another tensor.
type buffer struct {
	tensor tensor.Tensor
	// memory is nil for a view.
	memory []byte
	// base is the buffer whose memory a view shows; nil if that memory is not a pool's.
	base *buffer
	refs int
	// kept is set once somebody may hold the tensor without being counted in refs.
	kept bool
}

// keep withdraws b from reuse for good. Like retain, it does nothing to a nil buffer.
func (b *buffer) keep() {
	for ; b != nil; b = b.base {
		b.kept = true
	}
}

func (b *buffer) retain() {
	if b != nil {
		b.refs++
	}
}

// owner is the buffer that holds b's memory, if a pool's does.
func (b *buffer) owner() *buffer {
	if b == nil || b.memory != nil {
		return b
	}
	return b.base
}

// exclusive reports whether one reference alone leads to b's memory.
func (b *buffer) exclusive() bool {
	owner := b.owner()
	return owner != nil && b.refs == 1 && owner.refs == 1 && !owner.kept
}

// pool has a stack of free buffers for each class of sizes, so the latest to die is the next to be
// written. The zero pool reuses no memory.
type pool struct {
	free  [][]*buffer
	views []*buffer
	// largest is the size above which a buffer is made to measure and left to the collector.
	largest int
}

// classOf rounds a size up, by less than a quarter, and numbers the rounded sizes from 0.
func classOf(size int) (class, rounded int) {
	const smallest, smallestShift = 64, 3
	size = max(size, smallest)
	shift := bits.Len(uint(size-1)) - 3
	quarters := (size-1)>>shift + 1 // 5 to 8
	return (shift-smallestShift)*4 + quarters - 8, quarters << shift
}

// take gives a buffer of at least size bytes, with one reference.
func (p *pool) take(size int) *buffer {
	if size <= p.largest {
		var class int
		class, size = classOf(size)
		if class < len(p.free) && len(p.free[class]) > 0 {
			return pop(&p.free[class])
		}
	}
	return &buffer{memory: tensor.New(tensor.U8, size).Bytes(), refs: 1}
}

// view gives a buffer without memory of its own, with one reference.
func (p *pool) view(of *buffer) *buffer {
	var b *buffer
	if len(p.views) > 0 {
		b = pop(&p.views)
	} else {
		b = &buffer{refs: 1}
	}
	b.base = of.owner()
	b.base.retain()
	return b
}

func pop(stack *[]*buffer) *buffer {
	top := len(*stack) - 1
	b := (*stack)[top]
	(*stack)[top] = nil
	*stack = (*stack)[:top]
	b.refs = 1
	return b
}

// release gives up one reference to b, which may be nil.
func (p *pool) release(b *buffer) {
	if b == nil {
		return
	}
	if b.refs--; b.refs > 0 || b.kept {
		return
	}
	switch {
	case b.memory == nil:
		p.release(b.base)
		*b = buffer{}
		p.views = append(p.views, b)
	case len(b.memory) <= p.largest:
		class, _ := classOf(len(b.memory))
		for len(p.free) <= class {
			p.free = append(p.free, nil)
		}
		p.free[class] = append(p.free[class], b)
	}
}
