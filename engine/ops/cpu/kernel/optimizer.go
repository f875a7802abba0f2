package kernel

import "math"

// SGD is stochastic gradient descent, as PyTorch defines it.
type SGD struct {
	Rate, Momentum, WeightDecay float32
	Nesterov                    bool
}

// Step sets dst to the weights w after a step along the gradient g. It updates the velocity,
// which starts as zeros and is not needed without momentum.
func (o SGD) Step(dst, w, g, velocity []float32) {
	w, g = exactly(w, len(dst)), exactly(g, len(dst))
	if o.Momentum == 0 {
		active.sgd(dst, w, g, -o.Rate, o.WeightDecay)
		return
	}
	gradientStep, velocityStep := float32(0), -o.Rate
	if o.Nesterov {
		gradientStep, velocityStep = -o.Rate, -o.Rate*o.Momentum
	}
	active.momentum(dst, w, g, exactly(velocity, len(dst)), gradientStep, velocityStep, o.Momentum, o.WeightDecay)
}

// Adam is the optimizer of that name, as PyTorch defines it.
type Adam struct {
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
	// Decoupled shrinks the weights themselves instead of adding them to the gradient: AdamW.
	Decoupled bool
}

// Step sets dst to the weights w after a step along the gradient g. Steps count from 1. It updates
// the running means m and v of the gradient and its square, which start as zeros.
func (o Adam) Step(dst, w, g, m, v []float32, step int) {
	keep, decay := 1.0, o.WeightDecay
	if o.Decoupled {
		keep, decay = 1-o.Rate*o.WeightDecay, 0
	}
	size := -o.Rate / (1 - math.Pow(o.Beta1, float64(step)))
	correction := 1 / math.Sqrt(1-math.Pow(o.Beta2, float64(step)))
	n := len(dst)
	active.adam(dst, exactly(w, n), exactly(g, n), exactly(m, n), exactly(v, n), float32(size), float32(keep),
		float32(decay), float32(1-o.Beta1), float32(1-o.Beta2), float32(correction), float32(o.Epsilon))
}
