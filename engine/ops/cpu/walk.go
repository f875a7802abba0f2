package cpu

import (
	"unsafe"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// dims is room for a number for each axis, which keeps shapes off the heap.
type dims [tensor.MaxRank]int

// offsets has a distance, in elements, for each of the arrays that a walk goes through together.
type offsets [4]int

// maxLoops allows two loops for each axis, as Tile needs.
const maxLoops = 2 * tensor.MaxRank

// loop is one axis of a walk.
type loop struct {
	count  int
	stride offsets
}

// walk is a nest of loops through several strided arrays. Loops that continue one another in every
// array are merged, so the innermost is as long as can be. A kernel takes that one out and runs it
// at each position of the others:
//
//	row := w.inner()
//	for more := !w.empty; more; more = w.next() { ... w.at ... }
type walk struct {
	loops [maxLoops]loop
	depth int
	index [maxLoops]int
	at    offsets
	empty bool
}

// nest adds a loop inside the others.
func (w *walk) nest(count int, stride offsets) {
	if count <= 1 {
		w.empty = w.empty || count == 0
		return
	}
	if w.depth > 0 {
		outer := &w.loops[w.depth-1]
		if outer.stride == (offsets{stride[0] * count, stride[1] * count, stride[2] * count, stride[3] * count}) {
			*outer = loop{outer.count * count, stride}
			return
		}
	}
	w.loops[w.depth] = loop{count, stride}
	w.depth++
}

// over nests a loop for each axis of a shape, through arrays with these strides.
func (w *walk) over(shape []int, strides ...dims) {
	for axis, count := range shape {
		var stride offsets
		for i := range strides {
			stride[i] = strides[i][axis]
		}
		w.nest(count, stride)
	}
}

// inner takes the innermost loop out of the walk.
func (w *walk) inner() loop {
	if w.depth == 0 {
		return loop{1, offsets{1, 1, 1, 1}}
	}
	return w.take(w.depth - 1)
}

func (w *walk) take(level int) loop {
	taken := w.loops[level]
	copy(w.loops[level:], w.loops[level+1:w.depth])
	w.depth--
	return taken
}

// next moves to the next position, and reports whether there is one.
func (w *walk) next() bool {
	for level := w.depth - 1; level >= 0; level-- {
		l := &w.loops[level]
		if w.index[level]++; w.index[level] < l.count {
			for i := range w.at {
				w.at[i] += l.stride[i]
			}
			return true
		}
		w.index[level] = 0
		for i := range w.at {
			w.at[i] -= (l.count - 1) * l.stride[i]
		}
	}
	return false
}

// stridesOf is the strides of a dense array that is broadcast to a rank: 0 on the axes that it
// lacks or that have the size 1.
func stridesOf(shape []int, rank int) (strides dims) {
	stride := 1
	for i := len(shape) - 1; i >= 0; i-- {
		if shape[i] != 1 {
			strides[rank-len(shape)+i] = stride
		}
		stride *= shape[i]
	}
	return strides
}

// denseStrides is the strides of a tensor's own axes.
func denseStrides(t *tensor.Tensor) dims { return stridesOf(t.Shape(), t.Rank()) }

// around gives the number of elements before, on and after an axis.
func around(shape []int, axis int) (outer, size, inner int) {
	return tensor.Count(shape[:axis]), shape[axis], tensor.Count(shape[axis+1:])
}

// bitsOf views the elements of t as any type of their size, for ops that only move them.
func bitsOf[T tensor.Number](t *tensor.Tensor) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.Bytes()))), t.Len())
}

// scratchOf is [eval.Call.Scratch] for any element type.
func scratchOf[T tensor.Element](c *eval.Call, n int) []T {
	words := (n*tensor.DTypeOf[T]().Size() + 7) / 8
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(c.Scratch(2*words)))), n)
}

func fill[T any](dst []T, value T) {
	if floats, ok := any(dst).([]float32); ok {
		kernel.Fill(floats, any(value).(float32))
		return
	}
	for i := range dst {
		dst[i] = value
	}
}
