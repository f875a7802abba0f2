package cpu

import (
	"fmt"
	"slices"

	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// matrixView says how a product sees a tensor. Its parts apply in this order.
type matrixView struct {
	// perm, unless it is empty, reorders the axes.
	perm []int64
	// flatten joins all axes but the last, and trans swaps the last two.
	flatten, trans bool
}

// matrixStack is a tensor as a product sees it: any number of batch axes, then rows and columns.
type matrixStack struct{ sizes, strides []int }

// view lays a stack over a tensor of that shape.
func (s *matrixStack) view(of []int, v matrixView) error {
	s.sizes, s.strides = append(s.sizes[:0], of...), s.strides[:0]
	for i := range of {
		s.strides = append(s.strides, tensor.Count(of[i+1:]))
	}
	if len(v.perm) > 0 {
		var buffer [tensor.MaxRank]int
		perm, err := shape.Perm(buffer[:0], v.perm, len(of))
		if err != nil {
			return err
		}
		for i, axis := range perm {
			s.sizes[i], s.strides[i] = of[axis], tensor.Count(of[axis+1:])
		}
	}
	last := len(of) - 1
	if last < 0 || v.trans && !v.flatten && last < 1 || v.flatten && len(v.perm) > 0 {
		return fmt.Errorf("a tensor of the shape %v cannot be taken as a matrix", slices.Clone(of))
	}
	if v.flatten {
		s.sizes, s.strides = append(s.sizes[:0], tensor.Count(of[:last]), of[last]), append(s.strides[:0], of[last], 1)
		last = 1
	}
	if v.trans {
		slices.Reverse(s.sizes[last-1:])
		slices.Reverse(s.strides[last-1:])
	}
	return nil
}

// addAxis inserts an axis of size 1.
func (s *matrixStack) addAxis(at int) {
	s.sizes, s.strides = slices.Insert(s.sizes, at, 1), slices.Insert(s.strides, at, 1)
}

// size and stride count axes from the end, where 1 is the last. Batch axes broadcast.
func (s *matrixStack) size(fromEnd int) int { return s.sizes[len(s.sizes)-fromEnd] }

func (s *matrixStack) stride(fromEnd int) int {
	if fromEnd > len(s.sizes) || fromEnd > 2 && s.size(fromEnd) == 1 {
		return 0
	}
	return s.strides[len(s.sizes)-fromEnd]
}

// productPlan is a batch of products of m×k matrices with k×n matrices.
type productPlan struct {
	a, b, y matrixStack
	m, n, k int
	// batch has the batch axes that are left to loop over, the innermost first.
	batch []batchAxis
	shape []int
}

// batchAxis has the size of an axis, and its stride in each tensor.
type batchAxis struct{ size, a, b, y int }

// plan works out NumPy's product of two views. A perm that is not empty reorders the result's axes.
func (p *productPlan) plan(a, b []int, viewA, viewB matrixView, perm []int64) (err error) {
	if err = p.a.view(a, viewA); err != nil {
		return err
	}
	if err = p.b.view(b, viewB); err != nil {
		return err
	}
	if p.y.sizes, err = shape.MatMul(p.y.sizes, p.a.sizes, p.b.sizes); err != nil {
		return err
	}
	if err = p.placeResult(perm); err != nil {
		return err
	}
	if len(p.b.sizes) == 1 {
		p.b.addAxis(1)
		p.y.addAxis(len(p.y.sizes))
	}
	if len(p.a.sizes) == 1 {
		p.a.addAxis(0)
		p.y.addAxis(len(p.y.sizes) - 1)
	}
	p.m, p.n, p.k, p.batch = p.y.size(2), p.y.size(1), p.a.size(1), p.batch[:0]
	for i := 3; i <= len(p.y.sizes); i++ {
		p.addBatch(batchAxis{p.y.size(i), p.a.stride(i), p.b.stride(i), p.y.stride(i)})
	}
	return nil
}

// placeResult finds the result's shape, and the strides that undo its perm.
func (p *productPlan) placeResult(perm []int64) error {
	var buffer [tensor.MaxRank]int
	order := buffer[:len(p.y.sizes)]
	for i := range order {
		order[i] = i
	}
	if len(perm) > 0 {
		var err error
		if order, err = shape.Perm(order, perm, len(order)); err != nil {
			return err
		}
	}
	p.shape, p.y.strides = p.shape[:0], append(p.y.strides[:0], order...)
	for _, axis := range order {
		p.shape = append(p.shape, p.y.sizes[axis])
	}
	for i, axis := range order {
		p.y.strides[axis] = tensor.Count(p.shape[i+1:])
	}
	return nil
}

// addBatch makes matrices that share B, and whose rows follow on from each other, one tall matrix.
func (p *productPlan) addBatch(axis batchAxis) {
	switch {
	case axis.size == 1:
	case axis.b == 0 && p.m == 1:
		p.m, p.a.strides[len(p.a.strides)-2], p.y.strides[len(p.y.strides)-2] = axis.size, axis.a, axis.y
	case axis.b == 0 && axis.a == p.m*p.a.stride(2) && axis.y == p.m*p.y.stride(2):
		p.m *= axis.size
	default:
		p.batch = append(p.batch, axis)
	}
}

// count is the number of products.
func (p *productPlan) count() int {
	count := 1
	for _, axis := range p.batch {
		count *= axis.size
	}
	return count
}

// offsets says where the matrices of the i-th product start.
func (p *productPlan) offsets(i int) (a, b, y int) {
	for _, axis := range p.batch {
		at := i % axis.size
		a, b, y, i = a+at*axis.a, b+at*axis.b, y+at*axis.y, i/axis.size
	}
	return a, b, y
}
