package cpu

import (
	"fmt"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() { register("", ops{"Pad": bindPad, "Trilu": bindTrilu}) }

// A border gives the index, among n, whose element is repeated at an index outside them.
type border func(index, n int) int

func wrapped(index, n int) int { return (index%n + n) % n }

func clamped(index, n int) int { return min(max(index, 0), n-1) }

func reflected(index, n int) int {
	period := max(2*(n-1), 1)
	index = wrapped(index, period)
	return min(index, period-index)
}

func bindPad(n *ir.Node) (eval.Kernel, error) {
	mode := ir.Attr(n, "mode", "constant")
	source, ok := map[string]border{"constant": nil, "edge": clamped, "reflect": reflected, "wrap": wrapped}[mode]
	if !ok {
		return nil, fmt.Errorf("the mode %q is none of constant, edge, reflect and wrap", mode)
	}
	return func(c *eval.Call) error { return pad(c, source) }, nil
}

// padding is where the part of the input that is kept, the core, lies in the input and the output.
type padding struct{ size, core, from, to dims }

func paddingOf(c *eval.Call) (p padding, err error) {
	x, pads := c.Tensor(0), intsOf(c, 1, nil)
	var room dims
	axes, err := axesOf(room[:0], c, 3, x.Rank(), x.Rank())
	if err != nil {
		return p, err
	}
	if len(pads) != 2*len(axes) {
		return p, fmt.Errorf("it has %d pads for %d axes, but needs two for each", len(pads), len(axes))
	}
	copy(p.size[:], x.Shape())
	p.core = p.size
	for i, axis := range axes {
		before, after := int(pads[i]), int(pads[len(axes)+i])
		p.size[axis] += before + after
		if p.size[axis] < 0 || max(before, after) > eval.MaxTensorBytes || min(before, after) < -eval.MaxTensorBytes {
			return p, fmt.Errorf("the pads %v do not fit %v", pads, x)
		}
		p.from[axis], p.to[axis] = max(-before, 0), max(before, 0)
		p.core[axis] = max(p.core[axis]+min(before, 0)+min(after, 0), 0)
	}
	return p, nil
}

func pad(c *eval.Call, source border) error {
	x, value := c.Tensor(0), c.Tensor(2)
	p, err := paddingOf(c)
	if err != nil {
		return err
	}
	out, core := c.Alloc(0, x.DType(), p.size[:x.Rank()]...), p.core[:x.Rank()]
	switch {
	case out.Len() == 0:
		return nil
	case source != nil && tensor.Count(core) == 0:
		return fmt.Errorf("%v leaves no element to repeat", x)
	case source != nil:
	case value == nil:
		clear(out.Bytes())
	case value.Len() != 1 || value.DType() != x.DType():
		return fmt.Errorf("the constant must be a single %v, but is %v", x.DType(), value)
	default:
		repeat(out.Bytes(), value.Bytes())
	}
	var w walk
	to, from := denseStrides(out), denseStrides(x)
	for axis := range core {
		w.at[0] += p.to[axis] * to[axis]
		w.at[1] += p.from[axis] * from[axis]
	}
	w.over(core, to, from)
	move(&w, out, x)
	for axis := 0; source != nil && axis < len(core); axis++ {
		extend(out, axis, p.to[axis], core[axis], source)
	}
	return nil
}

// extend fills t on both sides of the n indices from first on one axis. What it copies from the
// borders of later axes is overwritten when their turn comes.
func extend(t *tensor.Tensor, axis, first, n int, source border) {
	outer, size, inner := around(t.Shape(), axis)
	for index := range size {
		if index < first || index >= first+n {
			w := walk{at: offsets{index * inner, (first + source(index-first, n)) * inner}}
			w.nest(outer, offsets{size * inner, size * inner})
			w.nest(inner, offsets{1, 1})
			move(&w, t, t)
		}
	}
}

func bindTrilu(n *ir.Node) (eval.Kernel, error) {
	upper := intAttr(n, "upper", 1) != 0
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		if err := requireRank("the input", x, 2); err != nil {
			return err
		}
		k, err := numberOf[int64](c, 1, 0)
		if err != nil {
			return err
		}
		rows, cols, width := x.Shape()[x.Rank()-2], x.Shape()[x.Rank()-1], x.DType().Size()
		diagonal := min(max(int(k), -rows), cols)
		data := c.Overwrite(0, 0).Bytes()
		copy(data, x.Bytes())
		for i := 0; len(data) > 0; i, data = (i+1)%rows, data[cols*width:] {
			if upper {
				clear(data[:clamped(i+diagonal, cols+1)*width])
			} else {
				clear(data[clamped(i+diagonal+1, cols+1)*width : cols*width])
			}
		}
		return nil
	}, nil
}
