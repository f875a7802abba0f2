package catalog

// This file follows the values of small integer tensors through the ops with which exporters
// compute shapes, so that the solver knows the target of a Reshape before the program runs.

import (
	"math"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

type termFunc func(a, b shape.Term) shape.Term

func onNumbers(f func(a, b int64) int64) termFunc {
	return func(a, b shape.Term) shape.Term {
		x, knownX := a.Number()
		y, knownY := b.Number()
		if !knownX || !knownY {
			return shape.Term{}
		}
		return shape.Number(f(x, y))
	}
}

func testNumbers(test func(a, b int64) bool) termFunc {
	return onNumbers(func(a, b int64) int64 {
		if test(a, b) {
			return 1
		}
		return 0
	})
}

// foldEach combines the inputs, broadcast to the output's shape, from left to right.
func foldEach(f termFunc) func(Site) []shape.Term {
	return func(s Site) []shape.Term {
		result := broadcastTerms(s, 0)
		for i := 1; i < len(s.Node().Inputs) && result != nil; i++ {
			next := broadcastTerms(s, i)
			if next == nil {
				return nil
			}
			for j := range result {
				result[j] = f(result[j], next[j])
			}
		}
		return result
	}
}

// foldMod leaves negative dividends of fmod, and divisors below 1, to the running program.
func foldMod(s Site) []shape.Term {
	truncated := s.Node().IsSet("fmod")
	return foldEach(func(a, b shape.Term) shape.Term {
		x, knownX := a.Number()
		y, knownY := b.Number()
		switch {
		case !knownX || !knownY || y < 1 || truncated && x < 0:
			return shape.Term{}
		case x%y < 0:
			return shape.Number(x%y + y)
		}
		return shape.Number(x % y)
	})(s)
}

func foldWhere(s Site) []shape.Term {
	result, x, y := broadcastTerms(s, 0), broadcastTerms(s, 1), broadcastTerms(s, 2)
	if x == nil || y == nil {
		return nil
	}
	for i, condition := range result {
		switch condition {
		case shape.Number(1):
			result[i] = x[i]
		case shape.Number(0):
			result[i] = y[i]
		default:
			result[i] = shape.Term{}
		}
	}
	return result
}

// foldCast follows only the casts that change no value.
func foldCast(s Site) []shape.Term {
	narrows := func(t shape.Term) bool { n, _ := t.Number(); return n < math.MinInt32 || n > math.MaxInt32 }
	terms, to := s.Terms(0), s.Out(0).Elem
	if to == s.In(0).Elem || to == tensor.I64 || to == tensor.I32 && !slices.ContainsFunc(terms, narrows) {
		return terms
	}
	return nil
}

// foldSame is for the ops that keep their input's elements in their order.
func foldSame(s Site) []shape.Term { return s.Terms(0) }

func foldExpand(s Site) []shape.Term { return broadcastTerms(s, 0) }

func foldShape(s Site) []shape.Term {
	var terms []shape.Term
	for _, d := range shapeSpan(s) {
		terms = append(terms, shape.TermOf(d))
	}
	return terms
}

func foldFill(s Site) []shape.Term {
	value := ir.Attr(s.Node(), "value", zeroFill)
	if value.Len() != 1 {
		return nil
	}
	return slices.Repeat([]shape.Term{shape.Number(tensor.As[int64](value)[0])}, tensor.Count(ir.Sizes(s.Out(0).Shape)))
}

// foldGather picks from a list.
func foldGather(s Site) []shape.Term {
	list := s.Terms(0)
	if len(s.In(0).Shape) != 1 {
		return nil
	}
	result := slices.Clone(s.Terms(1))
	for i, index := range result {
		result[i] = shape.Term{}
		if n, known := index.Number(); known {
			if at, err := shape.Axis(n, len(list)); err == nil {
				result[i] = list[at]
			}
		}
	}
	return result
}

// foldConcat joins along the first axis.
func foldConcat(s Site) []shape.Term {
	if axis, err := shape.Axis(ir.Attr(s.Node(), "axis", int64(0)), len(s.Out(0).Shape)); err != nil || axis != 0 {
		return nil
	}
	var result []shape.Term
	for i := range s.Node().Inputs {
		result = append(result, s.Terms(i)...)
	}
	return result
}

func foldSlice(s Site) []shape.Term {
	if s.Terms(0) == nil {
		return nil
	}
	sizes := ir.Sizes(s.In(0).Shape)
	cuts, err := sliceCuts(s, sizes)
	if err != nil {
		return nil
	}
	offset, strides := 0, stridesOf(sizes)
	for i, c := range cuts {
		if sizes[i] = c.count; c.count < 0 {
			return nil
		}
		offset, strides[i] = offset+c.first*strides[i], c.step*strides[i]
	}
	return pickTerms(s.Terms(0), offset, sizes, strides)
}

func foldTranspose(s Site) []shape.Term {
	sizes := ir.Sizes(s.In(0).Shape)
	perm, err := shape.Perm(nil, ir.Attr[[]int64](s.Node(), "perm", nil), len(sizes))
	if err != nil || s.Terms(0) == nil {
		return nil
	}
	return pickTerms(s.Terms(0), 0, permuted(sizes, perm), permuted(stridesOf(sizes), perm))
}

// broadcastTerms is a copy of an input's elements in the first output's shape.
func broadcastTerms(s Site, i int) []shape.Term {
	terms := s.Terms(i)
	if terms == nil || len(s.In(i).Shape) > len(s.Out(0).Shape) {
		return nil
	}
	from, to := ir.Sizes(s.In(i).Shape), ir.Sizes(s.Out(0).Shape)
	extra := len(to) - len(from)
	strides := append(make([]int, extra), stridesOf(from)...)
	for axis, size := range from {
		if size != to[extra+axis] {
			strides[extra+axis] = 0
		}
	}
	return pickTerms(terms, 0, to, strides)
}

// pickTerms reads a strided view of terms in row-major order.
func pickTerms(terms []shape.Term, offset int, sizes, strides []int) []shape.Term {
	if len(terms) == 0 {
		return nil
	}
	result := make([]shape.Term, tensor.Count(sizes))
	for i := range result {
		at, rest := offset, i
		for axis, size := range slices.Backward(sizes) {
			at, rest = at+rest%size*strides[axis], rest/size
		}
		result[i] = terms[at]
	}
	return result
}

func stridesOf(sizes []int) []int {
	strides := make([]int, len(sizes))
	for i := range sizes {
		strides[i] = tensor.Count(sizes[i+1:])
	}
	return strides
}
