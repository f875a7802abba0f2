package optim

import (
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

const (
	// grain is the fewest elements that are worth a thread.
	grain = 1 << 16
	// clipEpsilon is what PyTorch's clip_grad_norm_ adds to the norm.
	clipEpsilon = 1e-6
)

// Gradient is a weight's gradient in one of two forms.
type Gradient struct {
	Elements []float32
	Outer    *kernel.Outer
}

// CopyTo sets dst to the gradient's elements.
func (g Gradient) CopyTo(threads int, dst []float32) {
	if g.Outer != nil {
		g.Outer.Expand(threads, dst)
	} else {
		copy(dst, g.Elements)
	}
}

// Step applies one gradient to each weight, and with it one correction unless there are none.
func (o *Optimizer) Step(threads int, rate float64, gradients []Gradient, corrections []*tensor.Tensor) {
	adjusting := corrections != nil || o.Proximal != 0 || o.ClipNorm != 0
	if adjusting {
		o.adjust(threads, gradients, corrections)
	}
	o.steps++
	u := &o.update
	for i, g := range gradients[:len(o.slots)] {
		s := &o.slots[i]
		if adjusting {
			g = Gradient{Elements: s.gradient}
		}
		*u = update{Optimizer: o, rate: rate, gradient: g.Elements}
		u.dst, u.weights = s.Rewrite()
		for m := range o.kept {
			u.moments[m] = s.moments[m].edit(s.Peek().Shape(), o.steps == 1)
		}
		if g.Outer != nil {
			g.Outer.Stream(threads, u)
		} else {
			kernel.ForWith(threads, len(u.dst), grain, u, func(u *update, lo, hi int) { u.Take(lo, u.gradient[lo:hi]) })
		}
	}
	*u = update{}
}

// adjust leaves in each slot its gradient with the correction and the proximal term, clipped.
func (o *Optimizer) adjust(threads int, gradients []Gradient, corrections []*tensor.Tensor) {
	for i := range o.slots {
		s := &o.slots[i]
		if s.gradient = gradients[i].Elements; gradients[i].Outer != nil {
			s.change(func(dst, _ []float32) { gradients[i].CopyTo(threads, dst) })
		}
		if corrections != nil {
			s.change(func(dst, g []float32) { kernel.Add(dst, g, tensor.Data[float32](corrections[i])) })
		}
		if o.Proximal != 0 {
			s.change(func(dst, g []float32) {
				mu, w, anchor := float32(o.Proximal), tensor.Data[float32](s.Peek()), tensor.Data[float32](s.anchor)
				for j := range dst {
					dst[j] = g[j] + mu*(w[j]-anchor[j])
				}
			})
		}
	}
	if o.ClipNorm != 0 {
		o.clip()
	}
}

// change replaces the gradient by f of it. The one that was given may be shared.
func (s *slot) change(f func(dst, gradient []float32)) {
	if s.adjusted == nil {
		s.adjusted = make([]float32, s.Peek().Len())
	}
	f(s.adjusted, s.gradient)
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
			o.slots[i].change(func(dst, g []float32) { kernel.Scale(dst, g, float32(factor)) })
		}
	}
}

// update is the step of one weight. It is a [kernel.Sink] for the gradient.
type update struct {
	*Optimizer
	rate                   float64
	dst, weights, gradient []float32
	moments                [2][]float32
}

func (u *update) momentsAt(lo, hi int) (moments [2][]float32) {
	for m := range u.kept {
		moments[m] = u.moments[m][lo:hi]
	}
	return moments
}

func (u *update) Reads(lo, hi int) (first, second []float32) {
	return u.weights[lo:hi], u.momentsAt(lo, hi)[0]
}

func (u *update) Take(lo int, g []float32) {
	hi := lo + len(g)
	dst, w, moments := u.dst[lo:hi], u.weights[lo:hi], u.momentsAt(lo, hi)
	if u.Name == SGD {
		kernel.SGD{
			Rate: float32(u.rate), Momentum: float32(u.Momentum), WeightDecay: float32(u.WeightDecay), Nesterov: u.Nesterov,
		}.Step(dst, w, g, moments[0])
		return
	}
	kernel.Adam{
		Rate: u.rate, Beta1: u.Beta1, Beta2: u.Beta2, Epsilon: u.Epsilon, WeightDecay: u.WeightDecay, Decoupled: u.Name == AdamW,
	}.Step(dst, w, g, moments[0], moments[1], u.steps)
}
