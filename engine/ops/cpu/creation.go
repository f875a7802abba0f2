package cpu

import (
	"errors"
	"fmt"
	"math"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Constant":        bindConstant,
		"ConstantOfShape": bindConstantOfShape,
		"Range":           plain(typed{sequence[float32], sequence[float64], sequence[int64], sequence[uint64]}.kernel(1)),
		"Shape":           bindShape,
		"Identity":        plain(identity),
		"Cast":            bindCast,
		"CastLike":        plain(func(c *eval.Call) error { return castTo(c, c.Tensor(1).DType()) }),
	})
}

func bindConstant(n *ir.Node) (eval.Kernel, error) {
	value := catalog.ConstantValue(n)
	if value == nil {
		return nil, errors.New("it needs one value, which must be numeric")
	}
	return func(c *eval.Call) error {
		c.Out[0] = value
		return nil
	}, nil
}

func bindConstantOfShape(n *ir.Node) (eval.Kernel, error) {
	value := ir.Attr(n, "value", tensor.Scalar[float32](0))
	if value.Len() != 1 {
		return nil, fmt.Errorf("its value must be a single number, but is %v", value)
	}
	return func(c *eval.Call) error {
		var room dims
		size, err := sizesOf(room[:0], c, 0)
		if err == nil {
			repeat(c.Alloc(0, value.DType(), size...).Bytes(), value.Bytes())
		}
		return err
	}, nil
}

// repeat fills dst with copies of a pattern.
func repeat(dst, pattern []byte) {
	for done := copy(dst, pattern); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
}

func sequence[T wide](c *eval.Call) error {
	var bounds [3]T
	for i := range bounds {
		var err error
		if bounds[i], err = numberOf[T](c, i, 0); err != nil {
			return err
		}
	}
	start, limit, delta := bounds[0], bounds[1], bounds[2]
	span := float64(limit) - float64(start)
	if exact := float64(limit - start); (exact < 0) == (limit < start) && !math.IsInf(exact, 0) {
		span = exact
	}
	count := max(math.Ceil(span/float64(delta)), 0)
	if delta == 0 || math.IsNaN(count) || count > eval.MaxTensorBytes {
		return fmt.Errorf("the range from %v to %v in steps of %v has too many elements", start, limit, delta)
	}
	dst := tensor.Data[T](c.Alloc(0, tensor.DTypeOf[T](), int(count)))
	for i := range dst {
		dst[i] = start + T(i)*delta
	}
	return nil
}

func bindShape(n *ir.Node) (eval.Kernel, error) {
	start, end := ir.Attr(n, "start", int64(0)), ir.Attr(n, "end", int64(math.MaxInt64))
	return func(c *eval.Call) error {
		x := c.Tensor(0)
		from, to := shape.Span(start, end, x.Rank())
		dst := tensor.Data[int64](c.Alloc(0, tensor.I64, to-from))
		for i := range dst {
			dst[i] = int64(x.Shape()[from+i])
		}
		return nil
	}, nil
}

func identity(c *eval.Call) error {
	c.Out[0] = c.In[0]
	return nil
}

func bindCast(n *ir.Node) (eval.Kernel, error) {
	number := intAttr(n, "to", 0)
	to := tensor.DType(number)
	if int(to) != number || to.Size() == 0 {
		return nil, fmt.Errorf("the element type %d is not supported", number)
	}
	return func(c *eval.Call) error { return castTo(c, to) }, nil
}

func castTo(c *eval.Call, to tensor.DType) error {
	if c.Tensor(0).DType() == to {
		return identity(c)
	}
	castInto(c, 0, c.Tensor(0), to)
	return nil
}
