package model

import (
	"math"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/ops/model/internal/optim"
	"bbnode/engine/role"
)

// The schedules.
const (
	constantRate = "constant"
	stepRate     = "step"
	cosineRate   = "cosine"
)

// Settings are the keys of the component's table in a job.
type Settings struct {
	File    role.File `toml:"file" doc:"The ONNX network, relative to the job file."`
	Weights role.File `toml:"weights" doc:"A safetensors file to start from, under PyTorch's names."`

	Loss         string    `toml:"loss" doc:"cross_entropy, binary_cross_entropy or mse; by default the one that fits the output."`
	ClassWeights []float64 `toml:"class_weights" doc:"The weight of each class in the loss."`

	LabelMean      []float64 `toml:"label_mean" doc:"For mse: added to the outputs, after label_deviation."`
	LabelDeviation []float64 `toml:"label_deviation" doc:"For mse: multiplies the outputs, so that the network learns labels near 1."`

	Optimizer    string  `toml:"optimizer" doc:"sgd, adam or adamw."`
	LearningRate float64 `toml:"learning_rate" doc:"The learning rate of the first round."`
	Momentum     float64 `toml:"momentum" doc:"For sgd. It restarts when the weights are replaced."`
	Nesterov     bool    `toml:"nesterov" doc:"For sgd: Nesterov's momentum."`
	WeightDecay  float64 `toml:"weight_decay" doc:"Added to the gradient; for adamw, taken from the weights."`
	Beta1        float64 `toml:"beta1" doc:"For adam and adamw: the decay of the gradient's mean."`
	Beta2        float64 `toml:"beta2" doc:"For adam and adamw: the decay of its square."`
	Epsilon      float64 `toml:"epsilon" doc:"For adam and adamw: added to the denominator."`
	ClipNorm     float64 `toml:"clip_norm" doc:"The largest norm of all gradients together; 0 for no limit."`
	ProximalMu   float64 `toml:"proximal_mu" doc:"FedProx: how strongly training is drawn to the weights last loaded."`

	Schedule        string  `toml:"schedule" doc:"How the learning rate changes by round: constant, step or cosine."`
	StepRounds      int64   `toml:"step_rounds" doc:"For step: the rounds between two changes."`
	StepFactor      float64 `toml:"step_factor" doc:"For step: what each change multiplies the rate by."`
	MinLearningRate float64 `toml:"min_learning_rate" doc:"For cosine: the rate after the last round."`

	Freeze         []string `toml:"freeze" doc:"Tensors that are neither changed nor sent, by name, module or pattern with *."`
	Train          []string `toml:"train" doc:"Tensors to train although freeze matches them, or they were taken for buffers."`
	WithoutDropout bool     `toml:"without_dropout" doc:"Train with no dropout, also an export that has lost its ratio."`
}

// DefaultSettings gives the settings of a job that sets none.
func DefaultSettings() *Settings {
	return &Settings{
		Optimizer: optim.SGD, LearningRate: 0.01, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8,
		Schedule: constantRate, StepRounds: 10, StepFactor: 0.1,
	}
}

// check looks at the settings that do not depend on the network. Rounds is the program's, or 0.
func (s *Settings) check(rounds int64) error {
	if err := setting.OneOf("optimizer", s.Optimizer, optim.SGD, optim.Adam, optim.AdamW); err != nil {
		return err
	}
	if err := setting.OneOf("schedule", s.Schedule, constantRate, stepRate, cosineRate); err != nil {
		return err
	}
	const unbounded = math.MaxFloat32
	for _, number := range []struct {
		key          string
		value, below float64
	}{
		{"learning_rate", s.LearningRate, unbounded}, {"momentum", s.Momentum, 1}, {"weight_decay", s.WeightDecay, unbounded},
		{"beta1", s.Beta1, 1}, {"beta2", s.Beta2, 1}, {"epsilon", s.Epsilon, unbounded},
		{"clip_norm", s.ClipNorm, unbounded}, {"proximal_mu", s.ProximalMu, unbounded},
		{"step_factor", s.StepFactor, unbounded}, {"min_learning_rate", s.MinLearningRate, unbounded},
	} {
		switch {
		case number.value >= 0 && number.value < number.below:
		case number.below == unbounded:
			return setting.Blame(number.key, "it must be a finite number of 0 or more, not %v", number.value)
		default:
			return setting.Blame(number.key, "it must be 0 or more and below %v, not %v", number.below, number.value)
		}
	}
	switch {
	case s.File == "":
		return setting.Blame("file", "name the ONNX network to train")
	case s.Optimizer != optim.SGD && s.Momentum != 0:
		return setting.Blame("momentum", "%s has none; remove the key, or set beta1", s.Optimizer)
	case s.Nesterov && s.Momentum == 0:
		return setting.Blame("nesterov", "it needs sgd with a momentum above 0")
	case float32(s.Epsilon) == 0:
		return setting.Blame("epsilon", "it must be above 0")
	case s.StepRounds < 1:
		return setting.Blame("step_rounds", "it must be 1 or more")
	case s.MinLearningRate > s.LearningRate:
		return setting.Blame("min_learning_rate", "it must not be above learning_rate")
	case s.Schedule == cosineRate && rounds < 1:
		return setting.Blame("schedule", "cosine needs a program with a number of rounds")
	}
	return nil
}

// rate is the learning rate once that many of all rounds are finished.
func (s *Settings) rate(finished, rounds int64) float64 {
	switch s.Schedule {
	case stepRate:
		return s.LearningRate * math.Pow(s.StepFactor, float64(finished/s.StepRounds))
	case cosineRate:
		progress := min(float64(finished)/float64(rounds), 1)
		return s.MinLearningRate + (s.LearningRate-s.MinLearningRate)*(1+math.Cos(math.Pi*progress))/2
	}
	return s.LearningRate
}

func (s *Settings) optimizer() optim.Config {
	return optim.Config{
		Name: s.Optimizer, Momentum: s.Momentum, Nesterov: s.Nesterov, WeightDecay: s.WeightDecay,
		Beta1: s.Beta1, Beta2: s.Beta2, Epsilon: s.Epsilon, ClipNorm: s.ClipNorm, Proximal: s.ProximalMu,
	}
}
