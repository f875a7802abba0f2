package engine

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// within makes a kernel of a function that cannot fail and needs the execution.
func within(run func(x *Execution, in, out []ir.Value)) eval.Kernel {
	return func(c *eval.Call) error {
		run(c.Env.(*Execution), c.In, c.Out)
		return nil
	}
}

// syscallKernel binds the control ops that take effect within their execution.
func (code *installed) syscallKernel(n *ir.Node) (eval.Kernel, error) {
	switch n.Op {
	case "When":
		return within(when), nil
	case "Gate", "Barrier":
		return within(func(_ *Execution, in, out []ir.Value) { copy(out, in) }), nil
	case "Any":
		return within(func(_ *Execution, in, out []ir.Value) {
			out[0] = optional(slices.DeleteFunc(slices.Clone(in), func(v ir.Value) bool { return v == nil }), 0)
		}), nil
	case "Hold":
		cell := code.cellOf(n)
		return within(func(_ *Execution, in, out []ir.Value) { cell.value, out[0] = in[0], ir.Trigger{} }), nil
	case "Held":
		cell := code.cellOf(n)
		return within(func(_ *Execution, _, out []ir.Value) { out[0] = cell.value }), nil
	case "Bundle":
		return within(func(_ *Execution, in, out []ir.Value) { out[0] = ir.Bundle(slices.Clone(in)) }), nil
	case "Unbundle":
		return within(func(_ *Execution, in, out []ir.Value) { copy(out, in[0].(ir.Bundle)) }), nil
	case "Progress":
		return within(func(x *Execution, _, out []ir.Value) { out[0], out[1] = count(x.call.Round), tensor.Scalar(x.done) }), nil
	case "Clock":
		return within(func(x *Execution, _, out []ir.Value) { out[0] = tensor.Scalar(x.began.Seconds()) }), nil
	case "Self":
		return within(func(x *Execution, _, out []ir.Value) { out[0] = x.call.Self }), nil
	case "Count":
		return within(func(_ *Execution, in, out []ir.Value) { out[0] = count(len(in[0].(ir.Peers))) }), nil
	case "Random":
		return random(n), nil
	case "Pick":
		return pick, nil
	case "Collect":
		return func(c *eval.Call) error { return collect(c, n.Name) }, nil
	}
	return nil, fmt.Errorf("the engine has no op %s", n.Op)
}

func (code *installed) cellOf(n *ir.Node) *cell {
	name := ir.Attr(n, "cell", "")
	if code.cells[name] == nil {
		code.cells[name] = &cell{transient: n.IsSet("transient")}
	}
	return code.cells[name]
}

func when(_ *Execution, in, out []ir.Value) {
	if scalar[uint8](in[0]) != 0 {
		out[0] = ir.Trigger{}
	} else if len(out) > 1 {
		out[1] = ir.Trigger{}
	}
}

func random(n *ir.Node) eval.Kernel {
	shape, normal := catalog.RandomShape(n), n.IsSet("normal")
	return within(func(x *Execution, _, out []ir.Value) {
		numbers := make([]float32, tensor.Count(shape))
		for i := range numbers {
			if normal {
				numbers[i] = float32(x.call.Rand.NormFloat64())
			} else {
				numbers[i] = x.call.Rand.Float32()
			}
		}
		out[0] = tensor.Of(numbers, shape...)
	})
}

func pick(c *eval.Call) error {
	peers, picked := c.In[0].(ir.Peers), ir.Peers{}
	for _, i := range tensor.Data[int64](c.Tensor(1)) {
		if i < 0 || i >= int64(len(peers)) {
			return fmt.Errorf("the index %d is not one of %d peers", i, len(peers))
		}
		picked = append(picked, peers[i])
	}
	c.Out[0] = picked
	return nil
}
