package eval

import (
	"context"
	"fmt"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// slot holds a value, and one reference to its buffer if it has one.
type slot struct {
	value  ir.Value
	buffer *buffer
}

// Frame runs a plan again and again for one caller, and keeps its buffers in between. Once it has
// seen a shape, it allocates nothing for it.
type Frame struct {
	plan   *Plan
	slots  []slot
	pool   pool
	shapes []recentShapes
	states []any

	// call is that of the kernel that is running; made and scratch are the buffers that it took.
	call          Call
	in, out       []ir.Value
	made, scratch []*buffer

	results []slot
	outputs []ir.Value
}

// NewFrame makes a frame without buffers.
func (p *Plan) NewFrame() *Frame {
	f := &Frame{
		plan:    p,
		slots:   append([]slot(nil), p.initial...),
		pool:    pool{largest: MaxTensorBytes},
		shapes:  make([]recentShapes, p.outputs),
		states:  make([]any, p.steps),
		in:      make([]ir.Value, p.ports),
		out:     make([]ir.Value, p.ports),
		made:    make([]*buffer, p.ports),
		results: make([]slot, len(p.root.outputs)),
		outputs: make([]ir.Value, len(p.root.outputs)),
	}
	f.call.frame = f
	return f
}

// Run is like [Plan.Run], but the outputs, and the slice of them, are valid only until the frame's
// next Run begins. So they cannot be its inputs.
func (f *Frame) Run(ctx context.Context, o Options, inputs []ir.Value) ([]ir.Value, error) {
	f.dropResults()
	if err := f.run(ctx, o, inputs); err != nil {
		return nil, err
	}
	for i, result := range f.results {
		f.outputs[i] = result.value
	}
	return f.outputs, nil
}

// run evaluates the graph into f.results.
func (f *Frame) run(ctx context.Context, o Options, inputs []ir.Value) (err error) {
	root := f.plan.root
	if len(inputs) != len(root.inputs) {
		return fmt.Errorf("the graph takes %d inputs, but was given %d", len(root.inputs), len(inputs))
	}
	f.call.Context, f.call.Env, f.call.Threads = ctx, o.Env, max(o.Threads, 1)
	defer func() {
		if cause := recover(); cause != nil {
			err = &Error{f.call.step.node, errorOf(cause)}
		}
		if err != nil {
			f.abandon()
		}
		f.call.Context, f.call.Env = nil, nil
	}()
	for i, index := range root.inputs {
		f.slots[index].value = inputs[i]
	}
	return f.block(root, f.results)
}

func errorOf(cause any) error {
	switch cause := cause.(type) {
	case refusal:
		return cause.error
	case error:
		return fmt.Errorf("internal error: %w", cause)
	}
	return fmt.Errorf("internal error: %v", cause)
}

// abandon forgets the values of a failed run. Their buffers are left to the collector.
func (f *Frame) abandon() {
	copy(f.slots, f.plan.initial)
	clear(f.in)
	clear(f.out)
	clear(f.made)
	clear(f.states)
	f.scratch = nil
}

// block runs b, whose inputs are in their slots, and leaves its outputs in results.
func (f *Frame) block(b *block, results []slot) error {
	f.drop(b.unread)
	for _, s := range b.steps {
		if f.ready(s) {
			f.call.step = s
			var err error
			if s.control != nil {
				err = s.control(f, s)
			} else {
				err = f.fire(s)
			}
			if err != nil {
				return blame(s.node, err)
			}
		}
		f.drop(s.dead)
	}
	for i, index := range b.outputs {
		results[i] = f.share(index)
	}
	f.drop(b.last)
	return nil
}

func (f *Frame) ready(s *step) bool {
	for _, index := range s.needs {
		if f.slots[index].value == nil {
			return false
		}
	}
	return true
}

func (f *Frame) fire(s *step) error {
	c := &f.call
	c.In, c.Out = f.in[:len(s.in)], f.out[:len(s.out)]
	for i, index := range s.in {
		c.In[i] = f.slots[index].value
	}
	if s.keeps {
		f.keepOperands(s)
	}
	if err := s.kernel(c); err != nil {
		return err
	}
	for i, index := range s.out {
		f.slots[index] = slot{c.Out[i], f.bufferOfOutput(s, i)}
	}
	for i := range s.out {
		if s.keeps {
			f.made[i].keep()
		}
		c.Out[i], f.made[i] = nil, nil
	}
	for i := range s.in {
		c.In[i] = nil
	}
	for len(f.scratch) > 0 {
		f.pool.release(pop(&f.scratch))
	}
	return nil
}

// bufferOfOutput gives a reference to the buffer of what a kernel left in its i-th output.
func (f *Frame) bufferOfOutput(s *step, i int) *buffer {
	value := f.call.Out[i]
	if t, ok := value.(*tensor.Tensor); ok {
		if b := f.made[i]; b != nil && t == &b.tensor {
			return b
		}
		if b, found := f.bufferOf(s, t); found {
			b.retain()
			return b
		}
	}
	if value != nil {
		f.keepOperands(s)
	}
	return nil
}

// bufferOf looks for t among the inputs of the running step and the outputs that it has made.
func (f *Frame) bufferOf(s *step, t *tensor.Tensor) (b *buffer, found bool) {
	for _, index := range s.in {
		if in, _ := f.slots[index].value.(*tensor.Tensor); in == t {
			return f.slots[index].buffer, true
		}
	}
	for _, b := range f.made[:len(s.out)] {
		if b != nil && t == &b.tensor {
			return b, true
		}
	}
	return nil, false
}

func (f *Frame) keepOperands(s *step) {
	for _, index := range s.in {
		f.slots[index].buffer.keep()
	}
	for _, b := range f.made[:len(s.out)] {
		b.keep()
	}
}

// share gives the content of a slot with a reference of its own.
func (f *Frame) share(index int) slot {
	f.slots[index].buffer.retain()
	return f.slots[index]
}

func (f *Frame) drop(indices []int) {
	for _, index := range indices {
		f.empty(&f.slots[index])
	}
}

func (f *Frame) dropResults() {
	for i := range f.results {
		f.empty(&f.results[i])
	}
}

func (f *Frame) empty(s *slot) {
	f.pool.release(s.buffer)
	*s = slot{}
}
