// Package aggregate holds the components of the Aggregator role.
//
// A contribution is parameters or a tensor, with its number of examples as metadata. One that has
// another layout than the rest, a number that is not finite, or a negative count is refused, and
// leaves no trace. One of no examples is accepted and changes nothing. Sums are taken in float64,
// and integers are rounded to the nearest.
package aggregate

import (
	"context"
	"errors"
	"fmt"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// The limits of a contribution. Within them no sum overflows.
const (
	maxExamples  = 1 << 40
	maxMagnitude = 1e150 // of an f64; any finite number of a narrower type is taken
)

// Components are the aggregators. The first is the default.
func Components() []role.Component {
	return []role.Component{fedAvg(), fedAvgM(), fedAdam(), median(), trimmedMean(), krum()}
}

// method is what tells one aggregator from another. It sees only contributions that are valid and
// have examples, and a tensor as parameters with one entry.
type method interface {
	role.Instance
	add(sender ir.PeerID, value ir.Params, examples int64)
	// combine fills out, which is laid out like the contributions, and gives the examples behind it.
	// There has been an add. Base may be nil.
	combine(out, base ir.Params) int64
	reset()
}

// spec describes an aggregator that works by the method.
func spec(b role.Binding, open func(threads int) method) *role.Spec {
	model := b.Needs["model"].Types["params"]
	return &role.Spec{
		Description: catalog.Description{
			Role: ir.RoleAggregator, Types: map[string]ir.Type{"metadata": ir.ScalarType(tensor.I64)},
		},
		Open: func(_ context.Context, site role.Site) (role.Instance, error) {
			return &aggregator{method: open(max(site.Threads, 1)), model: model}, nil
		},
	}
}

// aggregator checks what its method is given.
type aggregator struct {
	method
	model ir.Type // any, for a slot that needs no model
	// layout is the type of the contributions since the last Aggregate; any while there are none.
	layout ir.Type
}

func (a *aggregator) Contribute(c *role.Call, value, metadata ir.Value) error {
	params, examples, err := a.check(value, metadata)
	if err != nil {
		if c.Sender == "" {
			return fmt.Errorf("this node's own contribution is refused: %w", err)
		}
		return fmt.Errorf("the contribution of %s is refused: %w", c.Sender, err)
	}
	if examples > 0 {
		a.layout = ir.TypeOf(value)
		a.add(c.Sender, params, examples)
	}
	return nil
}

func (a *aggregator) check(value, metadata ir.Value) (ir.Params, int64, error) {
	if err := ir.ScalarType(tensor.I64).Admits(ir.TypeOf(metadata)); err != nil {
		return nil, 0, fmt.Errorf("its metadata is not a count of examples: %w", err)
	}
	examples := tensor.Data[int64](metadata.(*tensor.Tensor))[0]
	if examples < 0 || examples > maxExamples {
		return nil, 0, fmt.Errorf("it claims %d examples, which is not between 0 and %d", examples, int64(maxExamples))
	}
	params, err := a.unwrap(value)
	if err != nil {
		return nil, 0, err
	}
	for _, p := range params {
		// A site without examples has no figure for a metric, and says so with NaN.
		noFigure := examples == 0 && p.Tensor.DType() == tensor.F64 && p.Tensor.Rank() == 0
		if !noFigure && !finite(p.Tensor) {
			return nil, 0, fmt.Errorf("its tensor %q holds NaN or infinity", p.Name)
		}
	}
	return params, examples, nil
}

// unwrap gives a value of the right layout as parameters.
func (a *aggregator) unwrap(value ir.Value) (ir.Params, error) {
	actual := ir.TypeOf(value)
	for _, want := range []ir.Type{a.model, a.layout} {
		if err := want.Admits(actual); err != nil {
			return nil, err
		}
	}
	switch v := value.(type) {
	case ir.Params:
		return v, nil
	case *tensor.Tensor:
		return ir.Params{{Name: "value", Tensor: v}}, nil
	}
	return nil, errors.New("it is neither parameters nor a tensor")
}

func (a *aggregator) Aggregate(c *role.Call, base ir.Value) (value, metadata ir.Value, err error) {
	defer a.Discard(c)
	if a.layout.Kind == ir.KindAny {
		return base, tensor.Scalar[int64](0), nil
	}
	var from ir.Params
	if base != nil {
		if from, err = a.unwrap(base); err != nil {
			return nil, nil, fmt.Errorf("the base is not laid out like the contributions: %w", err)
		}
	}
	value, out := allocate(a.layout)
	return value, tensor.Scalar(a.combine(out, from)), nil
}

func (a *aggregator) Discard(*role.Call) {
	a.layout = ir.Type{}
	a.reset()
}

// allocate makes a value of an exact type, and gives it as parameters too.
func allocate(t ir.Type) (ir.Value, ir.Params) {
	if t.Kind != ir.KindParams {
		shape := make([]int, len(t.Shape))
		for i, dim := range t.Shape {
			shape[i] = dim.Size
		}
		value := tensor.New(t.Elem, shape...)
		return value, ir.Params{{Tensor: value}}
	}
	params := make(ir.Params, len(t.Fields))
	for i, field := range t.Fields {
		_, one := allocate(field.Type)
		params[i] = ir.Param{Name: field.Name, Use: field.Use, Tensor: one[0].Tensor}
	}
	return params, params
}
