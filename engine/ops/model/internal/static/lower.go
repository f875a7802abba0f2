package static

import (
	"slices"

	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// lower spells a solved node in the fewer ops that differentiation and fusion know.
func lower(n *Node) []*Value {
	if n.Op == "Split" {
		parts, axis, from := make([]*Value, len(n.Out)), n.Axis(0), 0
		for i, out := range n.Out {
			parts[i] = n.In[0].Slice(axis, from, from+out.Shape[axis])
			from += out.Shape[axis]
		}
		return parts
	}
	if len(n.In) == 0 || len(n.Out) > 1 {
		return n.Out
	}
	return []*Value{lowerSingle(n, n.In[0], n.Out[0])}
}

func lowerSingle(n *Node, x, y *Value) *Value {
	switch n.Op {
	case "Identity":
		return x
	case "Cast", "CastLike":
		return x.Cast(y.DType)
	case "Reshape", "Flatten", "Squeeze", "Unsqueeze":
		return x.Reshape(y.Shape...)
	case "Expand":
		return x.Expand(y.Shape...)
	case "Shape":
		start := clamp(n.Int("start", 0), x.Rank())
		return x.List(x.Shape[start : start+y.Len()]...)
	case "Transpose":
		return x.Transpose(must(shape.Perm(nil, tensor.ConvertInts[int64](n.Perm()), x.Rank()))...)
	case "Slice":
		return lowerSlice(n, x, y)
	case "Gather":
		if index, known := n.In[1].Number(); known {
			return x.at(n.Axis(0), int(index)).Reshape(y.Shape...)
		}
	case "Sum":
		for _, v := range n.In[1:] {
			x = x.Add(v)
		}
		return x
	case "Gemm":
		return lowerGemm(n, y)
	case "MatMul":
		return lowerMatMul(x, n.In[1], y)
	case "BatchNormalization":
		// Without running statistics the exporter computes those of the batch, which need gradients.
		if n.In[3].Node != nil && n.Int("training_mode", 0) == 0 {
			return normalise(n, x.Sub(perChannel(n.In[3], x)), perChannel(n.In[4], x))
		}
	}
	return y
}

// clamp counts an index from the front, and keeps it within 0 and size.
func clamp(index, size int) int {
	first, _ := shape.Span(int64(index), int64(size), size)
	return first
}

// at is the slice of one index, which may be negative.
func (v *Value) at(axis, index int) *Value {
	size := v.Shape[axis]
	if index < -size || index >= size {
		Failf("the index %d is outside an axis of size %d", index, size)
	}
	return v.Slice(axis, clamp(index, size), clamp(index, size)+1)
}

func lowerSlice(n *Node, x, y *Value) *Value {
	if slices.ContainsFunc(n.Ints(4, "steps"), func(step int) bool { return step != 1 }) {
		return y
	}
	starts, axes := n.Ints(1, "starts"), n.Ints(3, "axes")
	if axes == nil {
		axes = Axes(0, len(starts))
	}
	for i, axis := range axes {
		axis = x.Axis(axis)
		from := clamp(starts[i], x.Shape[axis])
		x = x.Slice(axis, from, from+y.Shape[axis])
	}
	return x
}

func lowerGemm(n *Node, y *Value) *Value {
	if !y.DType.IsFloat() {
		return y
	}
	a, b := n.In[0], n.In[1]
	if n.Int("transA", 0) != 0 {
		a = a.T()
	}
	if n.Int("transB", 0) != 0 {
		b = b.T()
	}
	y = a.MatMul(b).Times(n.Float("alpha", 1))
	if c := n.Input(2); c != nil {
		y = y.Add(c.Times(n.Float("beta", 1)))
	}
	return y
}

// lowerMatMul makes matrices of vectors.
func lowerMatMul(a, b, y *Value) *Value {
	if a.Rank() > 1 && b.Rank() > 1 {
		return y
	}
	if a.Rank() == 1 {
		a = a.Reshape(1, a.Len())
	}
	if b.Rank() == 1 {
		b = b.Reshape(b.Len(), 1)
	}
	return a.MatMul(b).Reshape(y.Shape...)
}

// perChannel shapes a vector so that it broadcasts along the second axis of x.
func perChannel(v, x *Value) *Value {
	return v.Reshape(append([]int{v.Len()}, slices.Repeat([]int{1}, max(x.Rank()-2, 0))...)...)
}

// normalise ends a normalization whose scale and bias are the node's second and third inputs.
func normalise(n *Node, centred, variance *Value) *Value {
	deviation := variance.Plus(n.Float("epsilon", 1e-5)).Op("Sqrt", nil)
	return centred.Mul(perChannel(n.In[1], centred).Div(deviation)).Add(perChannel(n.In[2], centred))
}

// expansions spell ops that PyTorch exports but the backend lacks.
var expansions = map[string]struct {
	inputs int
	expand func(*Node) *Value
}{
	"PRelu": {2, func(n *Node) *Value { return n.In[0].Above(0).Where(n.In[0], n.In[0].Mul(n.In[1])) }},
	"InstanceNormalization": {3, func(n *Node) *Value {
		x, axes := n.In[0], Axes(2, n.In[0].Rank())
		centred := x.Sub(x.Reduce("ReduceMean", axes...))
		return normalise(n, centred, centred.Mul(centred).Reduce("ReduceMean", axes...))
	}},
	"Size":            {1, func(n *Node) *Value { return n.In[0].b.Constant(tensor.Scalar(int64(n.In[0].Len()))) }},
	"SplitToSequence": {1, splitToSequence},
	"SequenceAt": {2, func(n *Node) *Value {
		items, index := n.In[0].items, n.Ints(1, "position")
		if len(index) != 1 || index[0] < -len(items) || index[0] >= len(items) {
			Failf("a sequence of %d tensors has no position %v", len(items), index)
		}
		return items[clamp(index[0], len(items))]
	}},
}

func splitToSequence(n *Node) *Value {
	x, axis, split := n.In[0], n.Axis(0), n.Input(1)
	sizes, sequence := []int{1}, &Value{b: x.b, items: []*Value{}}
	if split != nil {
		sizes = n.Ints(1, "split")
	}
	for from := 0; from < x.Shape[axis]; {
		if len(sizes) == 0 || sizes[0] <= 0 {
			Failf("its sizes do not split an axis of size %d", x.Shape[axis])
		}
		item := x.Slice(axis, from, from+min(sizes[0], x.Shape[axis]-from))
		from += item.Shape[axis]
		if split == nil && n.Int("keepdims", 1) == 0 {
			item = item.Reshape(slices.Delete(slices.Clone(x.Shape), axis, axis+1)...)
		} else if split != nil && split.Rank() > 0 {
			sizes = sizes[1:]
		}
		sequence.items = append(sequence.items, item)
	}
	return sequence
}
