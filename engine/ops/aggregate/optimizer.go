package aggregate

import (
	"errors"
	"math"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// MomentumSettings are those of fedavgm (Hsu, Qi and Brown 2019).
type MomentumSettings struct {
	LearningRate float64 `toml:"learning_rate" doc:"the size of the server's step"`
	Momentum     float64 `toml:"momentum" doc:"the share of the last step that carries over"`
}

func fedAvgM() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "fedavgm", Doc: "Applies the mean update with momentum.",
		Settings: func() any { return &MomentumSettings{LearningRate: 1, Momentum: 0.9} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := *b.Settings.(*MomentumSettings)
			if err := errors.Join(setting.Positive("learning_rate", s.LearningRate), setting.Below("momentum", s.Momentum, 1)); err != nil {
				return nil, err
			}
			return optimizerSpec(b, []string{"velocity"}, s.step), nil
		},
	}
}

func (s MomentumSettings) step(update []float64, before, after [][]float32) {
	for i := range update {
		velocity := s.Momentum*float64(before[0][i]) + update[i]
		after[0][i], update[i] = float32(velocity), s.LearningRate*velocity
	}
}

// AdamSettings are those of fedadam (Reddi et al. 2021).
type AdamSettings struct {
	LearningRate float64 `toml:"learning_rate" doc:"the size of the server's step"`
	Beta1        float64 `toml:"beta1" doc:"the decay of the mean of updates"`
	Beta2        float64 `toml:"beta2" doc:"the decay of the mean of their squares"`
	Tau          float64 `toml:"tau" doc:"added to the divisor; a larger one adapts less"`
}

func fedAdam() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "fedadam", Doc: "Applies the mean update with Adam.",
		Settings: func() any { return &AdamSettings{LearningRate: 0.01, Beta1: 0.9, Beta2: 0.99, Tau: 1e-3} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := *b.Settings.(*AdamSettings)
			if err := errors.Join(setting.Positive("learning_rate", s.LearningRate), setting.Positive("tau", s.Tau),
				setting.Below("beta1", s.Beta1, 1), setting.Below("beta2", s.Beta2, 1)); err != nil {
				return nil, err
			}
			return optimizerSpec(b, []string{"mean", "square"}, s.step), nil
		},
	}
}

func (s AdamSettings) step(update []float64, before, after [][]float32) {
	for i, u := range update {
		m := s.Beta1*float64(before[0][i]) + (1-s.Beta1)*u
		v := s.Beta2*float64(before[1][i]) + (1-s.Beta2)*u*u
		after[0][i], after[1][i] = float32(m), float32(v)
		update[i] = s.LearningRate * m / (math.Sqrt(v) + s.Tau)
	}
}

// rule turns the mean update into the step to take, in place, and works out the next moments.
type rule func(update []float64, before, after [][]float32)

func optimizerSpec(b role.Binding, moments []string, step rule) *role.Spec {
	return spec(b, func(threads int) method {
		return &optimizer{mean: mean{threads: threads}, moments: moments, step: step}
	})
}

// optimizer takes the way from the base to the mean as a gradient. Statistics and integers, and
// everything when there is no base, are plainly averaged.
type optimizer struct {
	mean
	moments []string
	step    rule
	state   ir.Params // a tensor "MOMENT/PARAMETER" for each
}

func (o *optimizer) combine(out, base ir.Params) int64 {
	if base == nil {
		return o.mean.combine(out, nil)
	}
	last := map[string]*tensor.Tensor{}
	for _, p := range o.state {
		last[p.Name] = p.Tensor
	}
	o.state = nil
	for i, p := range out {
		if p.Use != ir.Trained || !p.Tensor.DType().IsFloat() {
			o.average(i, p.Tensor)
			continue
		}
		var before, after []*tensor.Tensor
		for _, moment := range o.moments {
			name, next := moment+"/"+p.Name, tensor.New(tensor.F32, p.Tensor.Len())
			previous := last[name]
			if previous == nil || previous.DType() != tensor.F32 || previous.Len() != next.Len() {
				previous = next // zeros, each of which is read before it is written
			}
			before, after = append(before, previous), append(after, next)
			o.state = append(o.state, ir.Param{Name: name, Tensor: next})
		}
		o.inSums(i, func(s span, sum []float64) {
			for j := range sum {
				sum[j] /= float64(o.examples)
			}
			accumulate(sum, base[i].Tensor, s, -1)
			o.step(sum, rows(before, s), rows(after, s))
			accumulate(sum, base[i].Tensor, s, 1)
			divideInto(p.Tensor, s, sum, 1)
		})
	}
	return o.examples
}

func rows(tensors []*tensor.Tensor, s span) [][]float32 {
	rows := make([][]float32, len(tensors))
	for i, t := range tensors {
		rows[i] = tensor.Data[float32](t)[s.lo:s.hi]
	}
	return rows
}

func (o *optimizer) State() ir.Value { return o.state }

// Restore starts from rest where the state is another aggregator's, or another network's.
func (o *optimizer) Restore(state ir.Value) error {
	o.state, _ = state.(ir.Params)
	return nil
}
