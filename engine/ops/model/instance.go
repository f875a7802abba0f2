package model

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/model/internal/optim"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// instance is the model on one node. Until it trains, it holds nothing but references to tensors.
type instance struct {
	*trainee
	threads int
	// cells has the variables of the network, in their order.
	cells     []optim.Cell
	optimizer *optim.Optimizer
	predictor *Predictor
	passes
	// gradients are those of the last Backward, for the trained variables; they lie in its plan.
	gradients []optim.Gradient
	// unchecked is set while the parameters have had steps that may have made them NaN.
	unchecked bool
}

var _ role.Model = (*instance)(nil)

var errNoGradients = errors.New("there are no gradients yet: Backward must come first")

func open(t *trainee, site role.Site) *instance {
	m := &instance{
		trainee: t, threads: max(site.Threads, 1), cells: make([]optim.Cell, len(t.net.Variables)),
		predictor: newPredictor(t.batched, t.net, t.loss, site.Threads),
	}
	if m.plans.limit = maxPlans; ir.SizeOf(t.net.Variables) > largeNetwork {
		m.plans.limit = 1
	}
	m.replace(t.net.Variables)
	var weights []optim.Weight
	for i, p := range t.net.Variables {
		if p.Use == ir.Trained {
			weights = append(weights, optim.Weight{Name: p.Name, Cell: &m.cells[i]})
		}
	}
	m.optimizer = optim.New(t.settings.optimizer(), weights)
	return m
}

func (m *instance) replace(params ir.Params) {
	for i, p := range params {
		m.cells[i].Set(p.Tensor)
	}
	m.unchecked = false
}

func (m *instance) snapshot() ir.Params {
	params := slices.Clone(m.net.Variables)
	for i := range params {
		params[i].Tensor = m.cells[i].Share()
	}
	return params
}

// Params implements role.Model.
func (m *instance) Params(*role.Call) (ir.Params, error) {
	params := m.snapshot()
	for _, p := range params {
		if m.unchecked && !finite(p.Tensor) {
			return nil, m.diverged(fmt.Sprintf("%q holds NaN or infinity", p.Name))
		}
	}
	m.unchecked = false
	return params, nil
}

func (m *instance) diverged(sign string) error {
	return role.Fault(fmt.Errorf("training has diverged: %s. Lower learning_rate (now %v), set clip_norm, or scale the data down with divide_by",
		sign, m.settings.LearningRate))
}

// LoadParameters implements role.Model.
func (m *instance) LoadParameters(_ *role.Call, params ir.Params, keepOptimizer bool) error {
	if err := m.check(params); err != nil {
		return fmt.Errorf("the parameters were refused: %w", err)
	}
	m.replace(params)
	m.optimizer.Anchor()
	if !keepOptimizer {
		m.optimizer.Restart()
	}
	return nil
}

// ApplyDelta implements role.Model.
func (m *instance) ApplyDelta(_ *role.Call, delta ir.Params) error {
	if err := m.check(delta); err != nil {
		return fmt.Errorf("the delta was refused: %w", err)
	}
	m.protectPasses()
	for i, p := range delta {
		dst, old := m.cells[i].Rewrite()
		kernel.Add(dst, old, tensor.Data[float32](p.Tensor))
	}
	return nil
}

// Gradients implements role.Model.
func (m *instance) Gradients(*role.Call) (ir.Params, error) {
	if m.gradients == nil {
		return nil, errNoGradients
	}
	params, rest := slices.Clone(m.net.Variables), m.gradients
	for i, p := range params {
		if params[i].Tensor = tensor.New(tensor.F32, p.Tensor.Shape()...); p.Use == ir.Trained {
			rest[0].CopyTo(m.threads, tensor.Data[float32](params[i].Tensor))
			rest = rest[1:]
		}
	}
	return params, nil
}

// Step implements role.Model.
func (m *instance) Step(c *role.Call, correction ir.Params) error {
	if m.gradients == nil {
		return errNoGradients
	}
	var corrections []*tensor.Tensor
	if correction != nil {
		if err := m.check(correction); err != nil {
			return fmt.Errorf("the correction was refused: %w", err)
		}
		for i, p := range correction {
			if m.net.Variables[i].Use == ir.Trained {
				corrections = append(corrections, p.Tensor)
			}
		}
	}
	m.protectPasses()
	m.optimizer.Step(m.threads, m.settings.rate(c.Round, m.rounds), m.gradients, corrections)
	m.unchecked = true
	return nil
}

// Score implements role.Model.
func (m *instance) Score(_ *role.Call, output, target *tensor.Tensor) error {
	return m.predictor.Score(output, target)
}

// Report implements role.Model.
func (m *instance) Report(*role.Call) (metrics, means ir.Params, err error) {
	metrics, means = m.predictor.evaluation.Report()
	return metrics, means, nil
}

// check makes sure that params, which may come from a peer, are laid out like the model's own.
func (m *instance) check(params ir.Params) error {
	if len(params) != len(m.cells) {
		return fmt.Errorf("there are %d tensors, but the model has %d", len(params), len(m.cells))
	}
	for i, p := range params {
		own := m.net.Variables[i]
		if p.Name != own.Name {
			return fmt.Errorf("%q stands where the model has %q", p.Name, own.Name)
		}
		if err := sameType(p, own); err != nil {
			return err
		}
		if !finite(p.Tensor) {
			return fmt.Errorf("%q holds NaN or infinity", p.Name)
		}
	}
	return nil
}

func sameType(p, own ir.Param) error {
	if p.Tensor.DType() != own.Tensor.DType() || !slices.Equal(p.Tensor.Shape(), own.Tensor.Shape()) {
		return fmt.Errorf("%q is %v, but the model's is %v", p.Name, p.Tensor, own.Tensor)
	}
	return nil
}

func finite(t *tensor.Tensor) bool {
	return !t.DType().IsFloat() || kernel.AllFinite(tensor.As[float32](t))
}
