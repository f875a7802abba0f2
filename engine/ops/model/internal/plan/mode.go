package plan

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"bbnode/engine/eval"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// DropoutKey is the metadata of an Identity that is a Dropout in training mode. It holds the ratio.
const DropoutKey = ir.Prefix + "dropout"

// maskOp gives zeros and 1/(1-ratio) at random, by the seed that is the Env of its run.
const maskOp = "DropoutMask"

// trainingMode replaces the nodes that behave otherwise in training.
type trainingMode struct {
	*static.Builder
	// latest has the newest value of each running statistic: a layer may be used more than once.
	latest    map[*static.Value]*static.Value
	masks     int
	noDropout bool
}

func (m *trainingMode) override(n *static.Node) []*static.Value {
	switch n.Op {
	case "Identity":
		return m.dropout(n)
	case "BatchNormalization":
		return m.normalization(n)
	}
	return nil
}

func (m *trainingMode) dropout(n *static.Node) []*static.Value {
	ratio, err := strconv.ParseFloat(n.Meta[DropoutKey], 32)
	if err != nil || ratio <= 0 || m.noDropout {
		return nil
	}
	x := n.In[0]
	m.masks++
	attrs := ir.Attrs{"ratio": float32(ratio), "stream": int64(m.masks), "shape": tensor.ConvertInts[int64](x.Shape)}
	mask := m.Source(ir.Node{Domain: ir.DomainKernel, Op: maskOp, Name: n.Name, Attrs: attrs}, tensor.F32, x.Shape)
	return []*static.Value{x.Mul(mask.Cast(x.DType))}
}

// normalization leaves a layer in inference mode if its statistics are frozen, or if the batch has
// one value for each channel, and so no variance.
func (m *trainingMode) normalization(n *static.Node) []*static.Value {
	x, mean, variance := n.In[0], n.In[3], n.In[4]
	if m.latest[mean] == nil || m.latest[variance] == nil || x.Len() <= mean.Len() {
		return nil
	}
	op := ir.Node{Domain: ir.DomainKernel, Op: "FusedBatchNormalization", Name: n.Name, Attrs: ir.Attrs{
		"training_mode": int64(1), "unbiased": int64(1),
		"epsilon": float32(n.Float("epsilon", 1e-5)), "momentum": float32(n.Float("momentum", 0.9)),
	}}
	out := m.AddLike(op, append(slices.Clone(n.In[:3]), m.latest[mean], m.latest[variance]), x, mean, variance)
	m.latest[mean], m.latest[variance] = out[1], out[2]
	return out[:1]
}

func bindMask(n *ir.Node) eval.Kernel {
	ratio, stream := ir.Attr(n, "ratio", float32(0)), ir.Attr(n, "stream", int64(0))
	shape := (&static.Node{Node: *n}).Ints(0, "shape")
	threshold := uint64(float64(ratio) * (1 << 32))
	factors := [2]float32{1 / (1 - ratio), 0}
	return func(c *eval.Call) error {
		var random rand.PCG
		random.Seed(*c.Env.(*uint64), uint64(stream))
		mask := tensor.Data[float32](c.Alloc(0, tensor.F32, shape...))
		for i := range mask {
			// The borrow of the subtraction picks the factor: a branch here could not be predicted.
			mask[i] = factors[(random.Uint64()>>32-threshold)>>63]
		}
		return nil
	}
}
