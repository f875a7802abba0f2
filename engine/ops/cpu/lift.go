package cpu

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// everyInput is the number of operands of an op whose inputs are all operands.
const everyInput = -1

// lifted lets k apply to parameters, tensor by tensor. Its first inputs are the operands: each is
// parameters, or a single number that takes each tensor's element type. The others go to k as they are.
func lifted(operands int, k eval.Kernel) eval.Kernel {
	return func(c *eval.Call) error {
		in := c.In
		if operands != everyInput {
			in = in[:operands]
		}
		for _, v := range in {
			if layout, ok := v.(ir.Params); ok {
				return eachParam(c, len(in), layout, k)
			}
		}
		return k(c)
	}
}

func eachParam(c *eval.Call, operands int, layout ir.Params, k eval.Kernel) error {
	for _, v := range c.In[:operands] {
		if err := fitsLayout(v, layout); err != nil {
			return err
		}
	}
	result := slices.Clone(layout)
	one := c.With(slices.Clone(c.In)...)
	for i, param := range layout {
		for j, v := range c.In[:operands] {
			if params, ok := v.(ir.Params); ok {
				one.In[j] = params[i].Tensor
			} else {
				one.In[j] = c.Tensor(j).Cast(param.Tensor.DType()).Reshape()
			}
		}
		if err := k(one); err != nil {
			return fmt.Errorf("in the tensor %q, %w", param.Name, err)
		}
		result[i].Tensor = one.Out[0].(*tensor.Tensor)
	}
	c.Out[0] = result
	return nil
}

func fitsLayout(v ir.Value, layout ir.Params) error {
	if t, ok := v.(*tensor.Tensor); ok && t.Len() == 1 {
		return nil
	}
	params, ok := v.(ir.Params)
	if !ok {
		return errors.New("parameters combine only with parameters or with a single number")
	}
	if len(params) != len(layout) {
		return fmt.Errorf("one operand has %d tensors and another has %d", len(layout), len(params))
	}
	for i, param := range params {
		if param.Name != layout[i].Name {
			return fmt.Errorf("one operand has the tensor %q where another has %q", layout[i].Name, param.Name)
		}
	}
	return nil
}
