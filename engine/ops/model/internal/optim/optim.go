// Package optim applies gradients to weights as PyTorch's optimizers do. It allocates nothing until
// the first step.
package optim

import (
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The optimizers.
const (
	SGD   = "sgd"
	Adam  = "adam"
	AdamW = "adamw"
)

// The names in a state that are not those of moments.
const stepsName, anchorName = "steps", "anchor"

// Config is an optimizer's settings, but for its learning rate.
type Config struct {
	Name                  string
	Momentum, WeightDecay float64
	Nesterov              bool
	Beta1, Beta2, Epsilon float64
	// ClipNorm, unless 0, bounds the norm of all gradients together.
	ClipNorm float64
	// Proximal is FedProx's mu: the loss gains mu/2 times the squared distance from the anchor.
	Proximal float64
}

// moments names what the optimizer keeps for each weight.
func (c Config) moments() []string {
	switch {
	case c.Name != SGD:
		return []string{"mean", "square"}
	case c.Momentum != 0:
		return []string{"velocity"}
	}
	return nil
}

// Weight is a trained tensor.
type Weight struct {
	Name string
	*Cell
}

type slot struct {
	Weight
	moments [2]Cell
	anchor  *tensor.Tensor
	// gradient is that of the step; it is adjusted, the slot's own buffer, if it had to be changed.
	gradient, adjusted []float32
}

// Optimizer trains a fixed list of weights.
type Optimizer struct {
	Config
	slots []slot
	// kept is the number of moments, which hold nothing while steps is 0.
	kept, steps int
	// update is here so that passing its address allocates nothing.
	update update
}

// New makes an optimizer whose anchor is the present weights.
func New(c Config, weights []Weight) *Optimizer {
	o := &Optimizer{Config: c, slots: make([]slot, len(weights)), kept: len(c.moments())}
	for i, w := range weights {
		o.slots[i].Weight = w
	}
	o.Anchor()
	return o
}

// Restart forgets the moments.
func (o *Optimizer) Restart() { o.steps = 0 }

// Anchor makes the present weights those that the proximal term draws towards.
func (o *Optimizer) Anchor() {
	if o.Proximal != 0 {
		for i := range o.slots {
			o.slots[i].anchor = o.slots[i].Share()
		}
	}
}

// State is what a checkpoint must hold of the optimizer. It copies no tensor.
func (o *Optimizer) State() ir.Params {
	state := ir.Params{{Name: stepsName, Tensor: tensor.Scalar(int64(o.steps))}}
	for i := range o.slots {
		s := &o.slots[i]
		if s.anchor != nil {
			state = append(state, ir.Param{Name: anchorName + "/" + s.Name, Tensor: s.anchor})
		}
		for m, moment := range o.moments() {
			if o.steps > 0 {
				state = append(state, ir.Param{Name: moment + "/" + s.Name, Tensor: s.moments[m].Share()})
			}
		}
	}
	return state
}

// Restore takes up a State, after the weights have been restored. If that state lacks a moment,
// because the settings have changed, the optimizer restarts.
func (o *Optimizer) Restore(state ir.Params) {
	saved := map[string]*tensor.Tensor{}
	for _, p := range state {
		saved[p.Name] = p.Tensor
	}
	o.Restart()
	o.Anchor()
	if t := saved[stepsName]; t != nil && t.Len() == 1 {
		o.steps = max(int(tensor.As[int64](t)[0]), 0)
	}
	for i := range o.slots {
		s := &o.slots[i]
		find := func(kind string) (*tensor.Tensor, bool) {
			t := saved[kind+"/"+s.Name]
			return t, t != nil && t.DType() == tensor.F32 && slices.Equal(t.Shape(), s.Peek().Shape())
		}
		if t, ok := find(anchorName); ok && s.anchor != nil {
			s.anchor = t
		}
		for m, moment := range o.moments() {
			if t, ok := find(moment); ok {
				s.moments[m].Set(t)
			} else {
				o.Restart()
			}
		}
	}
}
