package plan

import (
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/model/internal/optim"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// factored is a weight's gradient whose last product the backward pass leaves to the optimizer.
type factored struct {
	// The product lacks only the data of its operands.
	product kernel.Product
	outer   kernel.Outer
}

// factor gives the values that the backward pass must compute for a weight's gradient: the operands
// of a product that is larger than they are, or else the gradient itself and nil.
func factor(gradient *static.Value) ([]*static.Value, *factored) {
	n := gradient.From("FusedMatMul")
	if n == nil || len(n.In) != 2 || n.In[0].Rank() != 2 || n.In[1].Rank() != 2 || n.Float("alpha", 1) != 1 || n.Int("relu", 0) != 0 {
		return []*static.Value{gradient}, nil
	}
	transposed := func(name string) bool {
		perm := ir.Attr[[]int64](&n.Node, name, nil)
		return len(perm) > 0 && perm[0] == 1
	}
	a, b, turnA, turnB := n.In[0], n.In[1], transposed("permA"), transposed("permB")
	if transposed("permY") {
		a, b, turnA, turnB = b, a, !turnB, !turnA
	}
	view := func(v *static.Value, turn bool) kernel.Matrix {
		m := kernel.RowMajor(nil, v.Shape[1])
		if turn {
			return m.T()
		}
		return m
	}
	p := kernel.Product{M: gradient.Shape[0], N: gradient.Shape[1], A: view(a, turnA), B: view(b, turnB)}
	if p.K = a.Len() / max(p.M, 1); !kernel.SuitsOuter(p.M, p.N, p.K) {
		return []*static.Value{gradient}, nil
	}
	return []*static.Value{a, b}, &factored{product: p}
}

// collect makes the weights' gradients from the first outputs of the backward pass, and gives the
// other outputs.
func (t *Training) collect(outputs []ir.Value) []ir.Value {
	next := func() []float32 {
		elements := tensor.Data[float32](outputs[0].(*tensor.Tensor))
		outputs = outputs[1:]
		return elements
	}
	for i, f := range t.factored {
		if f == nil {
			t.gradients[i] = optim.Gradient{Elements: next()}
			continue
		}
		p := f.product
		p.A.Data, p.B.Data = next(), next()
		f.outer.Set(p)
		t.gradients[i] = optim.Gradient{Outer: &f.outer}
	}
	return outputs
}
