package eval

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Call is one firing of a node, as its kernel sees it. A Call that is written as a literal works
// too: it allocates afresh, and wants every output.
//
// A kernel may also set Out itself, to an input or to a value of its own making. As the latter may
// share memory with the inputs, their buffers are then never reused.
type Call struct {
	Context context.Context
	Env     any
	Threads int
	// In and Out have a place for each input and output of the node, nil where it is absent.
	In, Out []ir.Value

	frame *Frame
	step  *step
}

// refusal is what a Call's methods panic with. The evaluator gives it as the node's error.
type refusal struct{ error }

// Tensor is the i-th input, or nil if it was left out. The node fails if it is no tensor.
func (c *Call) Tensor(i int) *tensor.Tensor {
	if i >= len(c.In) || c.In[i] == nil {
		return nil
	}
	t, ok := c.In[i].(*tensor.Tensor)
	if !ok {
		panic(refusal{fmt.Errorf("input %d must be a tensor, but is %v", i, ir.TypeOf(c.In[i]))})
	}
	return t
}

// Wants reports whether anything reads the i-th output.
func (c *Call) Wants(i int) bool { return i < len(c.Out) && (c.step == nil || c.step.wanted[i]) }

// Alloc makes the i-th output, whose contents are unspecified. It copies the shape. The node fails
// if no tensor can have that shape, or if it would be larger than [MaxTensorBytes].
func (c *Call) Alloc(i int, dtype tensor.DType, shape ...int) *tensor.Tensor {
	own := c.intern(i, shape)
	size := checkedSize(dtype, own)
	if c.frame == nil {
		t := tensor.New(dtype, own...)
		c.Out[i] = t
		return t
	}
	b := c.frame.pool.take(size)
	b.tensor.Reset(dtype, own, b.memory[:size:size])
	return c.give(i, b)
}

// Overwrite makes the i-th output with the element type and shape of the j-th input. If nothing else
// will read that input, the output is the input itself, so the kernel must be able to work in place.
func (c *Call) Overwrite(i, j int) *tensor.Tensor {
	if c.frame != nil {
		index := c.step.in[j]
		if b := c.frame.slots[index].buffer; b.exclusive() && slices.Contains(c.step.dead, index) {
			b.retain()
			return c.give(i, b)
		}
	}
	t := c.Tensor(j)
	return c.Alloc(i, t.DType(), t.Shape()...)
}

// View makes the i-th output show the elements of an input in another shape, which it copies.
func (c *Call) View(i int, of *tensor.Tensor, shape ...int) *tensor.Tensor {
	if tensor.Count(shape) != of.Len() {
		panic(refusal{fmt.Errorf("the shape %v cannot become %v", of.Shape(), slices.Clone(shape))})
	}
	return c.ViewAt(i, of, 0, shape...)
}

// ViewAt is like View for a run of elements that begins at the offset.
func (c *Call) ViewAt(i int, of *tensor.Tensor, offset int, shape ...int) *tensor.Tensor {
	own := c.intern(i, shape)
	size, err := tensor.ByteSize(of.DType(), own)
	if err != nil {
		panic(refusal{err})
	}
	data := of.Bytes()[offset*of.DType().Size():][:size:size]
	if c.frame == nil {
		t := new(tensor.Tensor)
		t.Reset(of.DType(), own, data)
		c.Out[i] = t
		return t
	}
	base, _ := c.frame.bufferOf(c.step, of)
	b := c.frame.pool.view(base)
	b.tensor.Reset(of.DType(), own, data)
	return c.give(i, b)
}

// Scratch gives n numbers, with unspecified contents, that are the kernel's until it returns. Each
// call gives other memory. Like Alloc, it is for the kernel's own goroutine.
func (c *Call) Scratch(n int) []float32 {
	if n < 0 || n > MaxTensorBytes/4 {
		panic(refusal{fmt.Errorf("the op needs working memory for %d numbers; the limit is %d MiB", n, MaxTensorBytes>>20)})
	}
	if c.frame == nil {
		return make([]float32, n)
	}
	b := c.frame.pool.take(4 * n)
	c.frame.scratch = append(c.frame.scratch, b)
	return unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(b.memory))), n)
}

// State gives a T that lasts from one firing of the node to the next in the same frame, and begins
// as zero. It lets a kernel remember work that depends on shapes alone. A node has one such T.
func State[T any](c *Call) *T {
	if c.frame == nil {
		return new(T)
	}
	place := &c.frame.states[c.step.index]
	state, ok := (*place).(*T)
	if !ok {
		state = new(T)
		*place = state
	}
	return state
}

// With is a call of the same run on other inputs, for a kernel that calls a kernel. It allocates
// its outputs afresh.
func (c *Call) With(in ...ir.Value) *Call {
	return &Call{Context: c.Context, Env: c.Env, Threads: c.Threads, In: in, Out: make([]ir.Value, len(c.Out))}
}

func (c *Call) give(i int, b *buffer) *tensor.Tensor {
	c.frame.made[i] = b
	c.Out[i] = &b.tensor
	return &b.tensor
}

// recentShapes are the latest shapes of an output. They are never changed, as copies of a tensor
// share its shape and may outlive its buffer.
type recentShapes [shapesPerOutput][]int

func (c *Call) intern(i int, shape []int) []int {
	if len(shape) == 0 {
		return nil
	}
	if c.frame == nil {
		return append(make([]int, 0, len(shape)), shape...)
	}
	recent := &c.frame.shapes[c.step.firstOutput+i]
	for _, known := range recent {
		if slices.Equal(known, shape) {
			return known
		}
	}
	copy(recent[1:], recent[:])
	recent[0] = append(make([]int, 0, len(shape)), shape...)
	return recent[0]
}

func checkedSize(dtype tensor.DType, shape []int) int {
	size, err := tensor.ByteSize(dtype, shape)
	if err == nil && size > MaxTensorBytes {
		err = fmt.Errorf("a %v tensor of shape %v would take %d MiB; the limit is %d MiB", dtype, shape, size>>20, MaxTensorBytes>>20)
	}
	if err != nil {
		panic(refusal{err})
	}
	return size
}
