package model

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/ops/model/internal/loss"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// pass is a Forward in training mode that waits for its Backward. Only the latest has activations;
// an earlier one is run again, with the weights and the seed that it had.
type pass struct {
	x, output, logits *tensor.Tensor
	variables         []ir.Value
	seed              uint64
	// ComputeLoss notes the gradient that it gave, and the same by the logits. Backward starts from
	// the latter, which does not vanish where a probability is rounded to 0 or 1.
	gradient, byLogits *tensor.Tensor
}

// passes is what an instance keeps between Forward and Backward.
type passes struct {
	plans      byShape[*plan.Training]
	unfinished []*pass
	// live is the pass whose activations are in the buffers of training.
	live     *pass
	training *plan.Training
	// wantInput is set once a Backward has asked for the input's gradient; plans then make it.
	wantInput bool
	spare     *pass
}

// Forward implements role.Model.
func (m *instance) Forward(c *role.Call, x *tensor.Tensor, training bool) (*tensor.Tensor, error) {
	if err := m.admit(x); err != nil {
		return nil, err
	}
	if !finite(x) {
		return nil, errors.New("the batch holds NaN or infinity")
	}
	if !training {
		return m.predictor.run(c, m.current(nil), x)
	}
	p := m.spare
	if m.spare = nil; p == nil {
		p = new(pass)
	}
	p.x, p.variables = x, m.current(p.variables)
	result, err := m.run(c, p, true)
	if err != nil {
		return nil, err
	}
	p.output = detach(result.Output, x)
	if result.Logits != nil && m.loss.Probabilities && (m.head == plan.Softmax) == (m.loss.Name == loss.CrossEntropy) {
		p.logits = detach(result.Logits, x)
	}
	statistics := result.Statistics
	for i := 0; len(statistics) > 0; i++ {
		if m.net.Variables[i].Use == ir.Statistic {
			dst, _ := m.cells[i].Rewrite()
			copy(dst, tensor.Data[float32](statistics[0].(*tensor.Tensor)))
			statistics = statistics[1:]
		}
	}
	if m.unfinished = append(m.unfinished, p); len(m.unfinished) > maxUnfinished {
		m.unfinished = slices.Delete(m.unfinished, 0, 1)
	}
	return p.output, nil
}

func (m *instance) current(buffer []ir.Value) []ir.Value {
	buffer = buffer[:0]
	for i := range m.cells {
		buffer = append(buffer, m.cells[i].Peek())
	}
	return buffer
}

// run makes p the live pass.
func (m *instance) run(c *role.Call, p *pass, first bool) (result plan.Result, err error) {
	m.live = nil
	m.training, err = m.plans.get(p.x.Shape(), func() (*plan.Training, error) { return m.net.Training(ir.TypeOf(p.x), m.wantInput) })
	if err != nil {
		return result, err
	}
	if first && m.training.Random {
		p.seed = c.Rand.Uint64()
	}
	if result, err = m.training.Forward(c, m.threads, p.variables, p.x, p.seed); err == nil {
		m.live = p
	}
	return result, err
}

// protectPasses keeps the weights of unfinished passes from being changed in place.
func (m *instance) protectPasses() {
	for _, p := range m.unfinished {
		for i, v := range p.variables {
			if v == ir.Value(m.cells[i].Peek()) {
				m.cells[i].Share()
			}
		}
	}
}

// find gives the index of the unfinished pass that gave output, or -1.
func (m *instance) find(output *tensor.Tensor) int {
	if i := slices.IndexFunc(m.unfinished, func(p *pass) bool { return p.output == output }); i >= 0 {
		return i
	}
	for i, p := range slices.Backward(m.unfinished) {
		if bytes.Equal(p.output.Bytes(), output.Bytes()) {
			return i
		}
	}
	return -1
}

// ComputeLoss implements role.Model.
func (m *instance) ComputeLoss(_ *role.Call, output, target *tensor.Tensor) (float64, *tensor.Tensor, error) {
	var p *pass
	var logits *tensor.Tensor
	if i := m.find(output); i >= 0 && m.unfinished[i].logits != nil {
		p, logits = m.unfinished[i], m.unfinished[i].logits
	} else {
		logits = m.loss.Logits(output)
	}
	mean, _, byLogits, err := m.loss.Compute(logits, target)
	if err != nil {
		return 0, nil, err
	}
	if math.IsNaN(mean) || mean > math.MaxFloat32 {
		return 0, nil, m.diverged(fmt.Sprintf("the loss is %v", float32(mean)))
	}
	gradient := m.loss.ByOutput(byLogits, output)
	if p != nil {
		p.gradient, p.byLogits = gradient, byLogits
	}
	return mean, gradient, nil
}

// Backward implements role.Model.
func (m *instance) Backward(c *role.Call, gradient, output *tensor.Tensor, wantInput bool) (*tensor.Tensor, error) {
	i := m.find(output)
	if i < 0 {
		return nil, fmt.Errorf("no Forward in training mode waits for this Backward: each has one, and only the last %d are kept", maxUnfinished)
	}
	p := m.unfinished[i]
	switch {
	case gradient.DType() != tensor.F32 || !slices.Equal(gradient.Shape(), p.output.Shape()):
		return nil, fmt.Errorf("the gradient is %v, but the output was %v", gradient, p.output)
	case !finite(gradient):
		return nil, errors.New("the gradient holds NaN or infinity")
	case wantInput && !p.x.DType().IsFloat():
		return nil, fmt.Errorf("an input of type %v has no gradient", p.x)
	case wantInput && !m.wantInput:
		m.wantInput, m.live, m.plans.entries = true, nil, nil
	}
	m.gradients = nil
	if m.live != p {
		if _, err := m.run(c, p, false); err != nil {
			return nil, err
		}
	}
	byLogits := gradient == p.gradient
	if byLogits {
		gradient = p.byLogits
	}
	gradients, planned, err := m.training.Backward(c, m.threads, gradient, byLogits)
	if err != nil {
		return nil, err
	}
	var byInput *tensor.Tensor
	if wantInput {
		byInput = detach(planned, p.x)
	}
	m.gradients, m.unfinished = gradients, slices.Delete(m.unfinished, i, i+1)
	clear(p.variables)
	*p = pass{variables: p.variables}
	m.live, m.spare = nil, p
	return byInput, nil
}
