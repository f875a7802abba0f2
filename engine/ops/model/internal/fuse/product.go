package fuse

import (
	"slices"

	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// product folds into a MatMul the factors and transposes of its operands.
func (graph) product(n *node) {
	if n.Op != "MatMul" {
		return
	}
	attrs, alpha, in := ir.Attrs{}, 1.0, slices.Clone(n.In)
	for i, name := range [...]string{"permA", "permB"} {
		var perm []int
		for {
			if x, k, ok := scaled(in[i].Node); ok {
				in[i], alpha = x, alpha*k
			} else if t := in[i].From("Transpose"); t != nil && foldable(n.In[1], t.Perm()) {
				in[i], perm = t.In[0], compose(t.Perm(), perm)
			} else {
				break
			}
		}
		if perm != nil {
			attrs[name] = tensor.ConvertInts[int64](perm)
		}
	}
	attrs["alpha"] = float32(alpha)
	absorb(n, n, "FusedMatMul", attrs)
	n.In = in
}

// foldable reports whether a Transpose is better done by the product whose second operand is b. The
// matrices must keep a contiguous axis, and the rows that meet one matrix must stay one matrix.
func foldable(b *value, perm []int) bool {
	last := len(perm) - 1
	return (perm[last] == last || perm[last-1] == last) && (b.Rank() > 2 || len(perm) == 2)
}

// compose is the permutation that does first and then second, which may be nil.
func compose(first, second []int) []int {
	if second == nil {
		return first
	}
	return static.Permute(first, second)
}

// afterProduct folds into a product the factor, transpose or bias that follows it.
func (g graph) afterProduct(n *node) {
	plain := func(v *value) *node {
		if p := g.private(v, "FusedMatMul"); p != nil && len(p.In) == 2 {
			return p
		}
		return nil
	}
	if x, k, ok := scaled(n); ok {
		if p := plain(x); p != nil {
			absorb(n, p, p.Op, ir.Attrs{"alpha": float32(k * p.Float("alpha", 1))})
		}
		return
	}
	switch n.Op {
	case "Transpose":
		if p := plain(n.In[0]); p != nil && p.Attrs["permY"] == nil && foldable(p.In[1], static.Inverse(n.Perm())) {
			absorb(n, p, p.Op, ir.Attrs{"permY": n.Attrs["perm"]})
		}
	case "Add":
		for _, pair := range operands(n) {
			y, bias := pair[0], pair[1]
			if p := plain(y); p != nil && p.Attrs["permY"] == nil && slices.Equal(bias.Shape, y.Shape[y.Rank()-1:]) {
				absorb(n, p, p.Op, nil)
				n.In = append(n.In, bias)
				return
			}
		}
	}
}
