// Package loss has the losses, with their gradients, and the metrics of an evaluation.
package loss

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The losses.
const (
	CrossEntropy       = "cross_entropy"
	BinaryCrossEntropy = "binary_cross_entropy"
	MeanSquaredError   = "mse"
)

// Names lists the losses.
func Names() []string { return []string{CrossEntropy, BinaryCrossEntropy, MeanSquaredError} }

// tiny stands in for a probability of 0, so that its logarithm and its reciprocal are finite.
const tiny = 1e-30

// Loss is a loss for the outputs of one network.
type Loss struct {
	Name string
	// Output is the type of those outputs.
	Output ir.Type
	// Probabilities is set if the network has applied the loss's Softmax or Sigmoid itself.
	Probabilities bool
	// Weights has one for each class, or is empty.
	Weights []float64
	// Deviations, if mse has any, repeat along the outputs. The gradient is then that of the errors
	// divided by them, so that a learning rate means the same in any units.
	Deviations []float32
}

// Check reports whether the loss fits the output.
func (l Loss) Check() error {
	if shape := l.Output.Shape; l.Name == CrossEntropy && (len(shape) != 2 || shape[1].Size < 2) {
		return fmt.Errorf("%s needs an output of shape [batch, classes] with two classes or more, but the network gives %v; use %q for one logit, or %q",
			l.Name, l.Output, BinaryCrossEntropy, MeanSquaredError)
	}
	return nil
}

// Classes is the number of classes that the outputs tell apart, or 0 if they are not one class's.
func (l Loss) Classes() int {
	switch sizes := ir.Sizes(l.Output.Shape[1:]); {
	case l.Name == CrossEntropy:
		return sizes[0]
	case l.Name == BinaryCrossEntropy && !slices.ContainsFunc(sizes, func(size int) bool { return size != 1 }):
		return 2
	}
	return 0
}

// Target is the type of the targets.
func (l Loss) Target() ir.Type {
	if l.Name == CrossEntropy {
		return ir.TensorType(tensor.I64, l.Output.Shape[:1])
	}
	return ir.TensorType(tensor.F32, l.Output.Shape)
}

// Logits undoes the network's own Softmax or Sigmoid.
func (l Loss) Logits(output *tensor.Tensor) *tensor.Tensor {
	output = output.Cast(tensor.F32)
	if !l.Probabilities {
		return output
	}
	logits := output.Clone()
	z := tensor.Data[float32](logits)
	for i, p := range z {
		z[i] = float32(math.Log(l.slope(p)))
		if l.Name == BinaryCrossEntropy {
			z[i] = float32(math.Log(max(float64(p), tiny) / max(float64(1-p), tiny)))
		}
	}
	return logits
}

// ByOutput turns the gradient by the logits into that by the output that they stand for.
func (l Loss) ByOutput(byLogits, output *tensor.Tensor) *tensor.Tensor {
	if !l.Probabilities {
		return byLogits
	}
	gradient := byLogits.Clone()
	g := tensor.Data[float32](gradient)
	for i, p := range tensor.As[float32](output) {
		g[i] = float32(float64(g[i]) / l.slope(p))
	}
	return gradient
}

// slope is the derivative of a probability by its logit.
func (l Loss) slope(p float32) float64 {
	if l.Name == BinaryCrossEntropy {
		p *= 1 - p
	}
	return max(float64(p), tiny)
}

// Compute gives the mean loss, the weight that it is a mean over, and its gradient by the logits.
func (l Loss) Compute(logits, target *tensor.Tensor) (mean, weight float64, gradient *tensor.Tensor, err error) {
	if err := l.checkBatch(logits, target); err != nil {
		return 0, 0, nil, err
	}
	gradient = tensor.New(tensor.F32, logits.Shape()...)
	z, g := tensor.Data[float32](logits), tensor.Data[float32](gradient)
	sum := 0.0
	switch weight = float64(len(z)); l.Name {
	case CrossEntropy:
		sum, weight, err = l.crossEntropy(g, z, tensor.As[int64](target))
	case BinaryCrossEntropy:
		sum, err = l.binary(g, z, tensor.As[float32](target))
	default:
		sum, err = l.squares(g, z, tensor.As[float32](target))
	}
	if err != nil || weight == 0 {
		return 0, 0, gradient, err
	}
	kernel.Scale(g, g, float32(1/weight))
	return sum / weight, weight, gradient, nil
}

func (l Loss) checkBatch(logits, target *tensor.Tensor) error {
	if logits.Len() == 0 {
		return errors.New("the batch is empty")
	}
	fits := target.Len() == logits.Len()
	if l.Name == CrossEntropy {
		fits = !target.DType().IsFloat() && target.Len()*l.Classes() == logits.Len()
	}
	if !fits {
		return fmt.Errorf("targets of type %v do not fit outputs of type %v under %s", target, logits, l.Name)
	}
	return nil
}

func (l Loss) weight(class int) float64 {
	if len(l.Weights) == 0 {
		return 1
	}
	return l.Weights[class]
}

func (l Loss) crossEntropy(g, z []float32, labels []int64) (sum, weight float64, err error) {
	classes := l.Classes()
	for i, label := range labels {
		if label < 0 || label >= int64(classes) {
			return 0, 0, fmt.Errorf("the label %d is not one of the network's %d classes", label, classes)
		}
		z, g, w := z[i*classes:][:classes], g[i*classes:][:classes], l.weight(int(label))
		top := slices.Max(z)
		kernel.Affine(g, z, 1, -top)
		kernel.Exp(g, g)
		total := float64(kernel.Sum(g))
		kernel.Scale(g, g, float32(w/total))
		g[label] -= float32(w)
		sum, weight = sum+w*(math.Log(total)+float64(top)-float64(z[label])), weight+w
	}
	return sum, weight, nil
}

func (l Loss) binary(g, z, targets []float32) (sum float64, err error) {
	for i, target := range targets {
		if !(target >= 0 && target <= 1) {
			return 0, fmt.Errorf("the target %v is not between 0 and 1, as %s needs", target, l.Name)
		}
		x, no, yes := float64(z[i]), l.weight(0)*float64(1-target), l.weight(1)*float64(target)
		softplus := math.Log1p(math.Exp(-math.Abs(x)))
		sum += no*(softplus+max(x, 0)) + yes*(softplus+max(-x, 0))
		g[i] = float32(no/(1+math.Exp(-x)) - yes/(1+math.Exp(x)))
	}
	return sum, nil
}

func (l Loss) squares(g, z, targets []float32) (sum float64, err error) {
	if !kernel.AllFinite(targets) {
		return 0, errors.New("a target is NaN or infinite")
	}
	for i, target := range targets {
		difference := z[i] - target
		sum, g[i] = sum+float64(difference)*float64(difference), 2*difference
		if len(l.Deviations) > 0 {
			deviation := l.Deviations[i%len(l.Deviations)]
			g[i] /= deviation * deviation
		}
	}
	return sum, nil
}
