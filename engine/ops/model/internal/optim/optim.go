// Package optim applies gradients to weights as PyTorch's optimizers do. It allocates nothing until
// the first step.
package optim

import (
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The optimizers.
const (
	SGD   = "sgd"
	Adam  = "adam"
	AdamW = "adamw"
)

const (
	// grain is the fewest elements that are worth a thread.
	grain = 1 << 16
	// clipEpsilon is what PyTorch's clip_grad_norm_ adds to the norm.
	clipEpsilon = 1e-6
	// The names in a state that are not those of moments.
	stepsName, anchorName = "steps", "anchor"
)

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

// Step applies one gradient to each weight, and with it one correction unless there are none.
func (o *Optimizer) Step(threads int, rate float64, gradients []ir.Value, corrections []*tensor.Tensor) {
	for i := range o.slots {
		s := &o.slots[i]
		s.gradient = tensor.Data[float32](gradients[i].(*tensor.Tensor))
		if corrections != nil {
			s.adjust(kernel.Add, tensor.Data[float32](corrections[i]))
		}
		if o.Proximal != 0 {
			s.adjust(func(dst, g, w []float32) {
				mu, anchor := float32(o.Proximal), tensor.Data[float32](s.anchor)
				for j := range dst {
					dst[j] = g[j] + mu*(w[j]-anchor[j])
				}
			}, tensor.Data[float32](s.Peek()))
		}
	}
	if o.ClipNorm != 0 {
		o.clip()
	}
	o.steps++
	for i := range o.slots {
		s := &o.slots[i]
		job := update{Optimizer: o, rate: rate, gradient: s.gradient}
		job.dst, job.weights = s.Rewrite()
		for m := range o.kept {
			job.moments[m] = s.moments[m].edit(s.Peek().Shape(), o.steps == 1)
		}
		kernel.ForWith(threads, len(job.dst), grain, job, update.run)
	}
}

// adjust replaces the gradient by f of it and x. The one that was given may be shared.
func (s *slot) adjust(f func(dst, gradient, x []float32), x []float32) {
	if s.adjusted == nil {
		s.adjusted = make([]float32, len(s.gradient))
	}
	f(s.adjusted, s.gradient, x)
	s.gradient = s.adjusted
}

func (o *Optimizer) clip() {
	squares := 0.0
	for i := range o.slots {
		for part := range slices.Chunk(o.slots[i].gradient, grain) {
			squares += float64(kernel.Dot(part, part))
		}
	}
	if factor := o.ClipNorm / (math.Sqrt(squares) + clipEpsilon); factor < 1 {
		for i := range o.slots {
			o.slots[i].adjust(func(dst, g, _ []float32) { kernel.Scale(dst, g, float32(factor)) }, nil)
		}
	}
}

type update struct {
	*Optimizer
	rate                   float64
	dst, weights, gradient []float32
	moments                [2][]float32
}

func (u update) run(lo, hi int) {
	for m := range u.kept {
		u.moments[m] = u.moments[m][lo:hi]
	}
	dst, w, g := u.dst[lo:hi], u.weights[lo:hi], u.gradient[lo:hi]
	if u.Name == SGD {
		kernel.SGD{
			Rate: float32(u.rate), Momentum: float32(u.Momentum), WeightDecay: float32(u.WeightDecay), Nesterov: u.Nesterov,
		}.Step(dst, w, g, u.moments[0])
		return
	}
	kernel.Adam{
		Rate: u.rate, Beta1: u.Beta1, Beta2: u.Beta2, Epsilon: u.Epsilon, WeightDecay: u.WeightDecay, Decoupled: u.Name == AdamW,
	}.Step(dst, w, g, u.moments[0], u.moments[1], u.steps)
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
