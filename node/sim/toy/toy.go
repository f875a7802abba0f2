// Package toy has a model and a data source so small that a test can tell exactly what training must
// make of them, and sets programs up with them on the simulator. All other components are the real ones.
package toy

import (
	"math"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Model has one weight, to which each Step adds Stride.
type Model struct {
	Weight, Stride float32
	scored         bool
}

func weight(w float32) ir.Params { return ir.Params{{Name: "w", Tensor: tensor.Vector(w)}} }

// WeightOf is the weight in a toy model's parameters or state.
func WeightOf(params ir.Value) float32 { return tensor.Data[float32](params.(ir.Params)[0].Tensor)[0] }

func loss(x float64) ir.Params { return ir.Params{{Name: "loss", Tensor: tensor.Scalar(x)}} }

// State implements role.Model, as do the methods that follow.
func (m *Model) State() ir.Value { return weight(m.Weight) }

// Restore takes up a state.
func (m *Model) Restore(state ir.Value) error { return m.LoadParameters(nil, state.(ir.Params), false) }

// Forward gives its input.
func (m *Model) Forward(_ *role.Call, x *tensor.Tensor, _ bool) (*tensor.Tensor, error) {
	return x, nil
}

// ComputeLoss gives the weight as the loss.
func (m *Model) ComputeLoss(_ *role.Call, output, _ *tensor.Tensor) (float64, *tensor.Tensor, error) {
	return float64(m.Weight), output, nil
}

// Backward gives the gradient that it is given.
func (m *Model) Backward(_ *role.Call, gradient, _ *tensor.Tensor, _ bool) (*tensor.Tensor, error) {
	return gradient, nil
}

// Gradients are what a Step takes away.
func (m *Model) Gradients(*role.Call) (ir.Params, error) { return weight(-m.Stride), nil }

// Step adds the stride.
func (m *Model) Step(_ *role.Call, correction ir.Params) error {
	if m.Weight += m.Stride; correction != nil {
		m.Weight -= WeightOf(correction)
	}
	return nil
}

// Params holds the weight.
func (m *Model) Params(*role.Call) (ir.Params, error) { return weight(m.Weight), nil }

// LoadParameters sets the weight.
func (m *Model) LoadParameters(_ *role.Call, params ir.Params, _ bool) error {
	m.Weight = WeightOf(params)
	return nil
}

// ApplyDelta adds to the weight.
func (m *Model) ApplyDelta(_ *role.Call, delta ir.Params) error {
	m.Weight += WeightOf(delta)
	return nil
}

// Score notes that there is test data.
func (m *Model) Score(*role.Call, *tensor.Tensor, *tensor.Tensor) error {
	m.scored = true
	return nil
}

// Report gives the weight plus the stride as the loss, so that nodes differ in it.
func (m *Model) Report(*role.Call) (metrics, means ir.Params, err error) {
	if metrics = loss(math.NaN()); m.scored {
		metrics = loss(float64(m.Weight + m.Stride))
	}
	m.scored = false
	return metrics, metrics, nil
}

// Data has one batch in each part that has examples: the vector (Value), with the label 0.
type Data struct {
	role.Stateless
	Examples, TestExamples int
	Value                  float32
}

// Size implements role.DataSource, as do the methods that follow.
func (d *Data) Size(part role.Part) (examples, batches int) {
	if examples = d.Examples; part == role.Test {
		examples = d.TestExamples
	}
	return examples, min(examples, 1)
}

// Reset does nothing.
func (*Data) Reset(*role.Call, role.Part) {}

// NextBatch gives the one batch.
func (d *Data) NextBatch(*role.Call, role.Part) (batch, labels *tensor.Tensor, err error) {
	return tensor.Of([]float32{d.Value}, 1, 1), tensor.Vector[int64](0), nil
}
