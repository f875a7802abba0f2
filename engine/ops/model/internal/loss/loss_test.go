package loss_test

import (
	"math"
	"testing"

	"bbnode/engine/ops/model/internal/loss"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func lossOf(name string, width int, weights ...float64) loss.Loss {
	return loss.Loss{Name: name, Output: ir.TensorType(tensor.F32, ir.Dims(-1, width)), Weights: weights}
}

func TestLossesAndTheirGradients(t *testing.T) {
	const step = 1e-2
	ln2, ln3 := math.Ln2, float32(math.Log(3))
	for _, c := range []struct {
		loss           loss.Loss
		logits, target *tensor.Tensor
		want           float64
	}{
		// The probabilities of the labels are 1/2 and 1/4.
		{lossOf(loss.CrossEntropy, 2), tensor.Of([]float32{5, 5, ln3, 0}, 2, 2), tensor.Vector[int64](0, 1), 1.5 * ln2},
		{lossOf(loss.CrossEntropy, 2, 1, 3), tensor.Of([]float32{5, 5, ln3, 0}, 2, 2), tensor.Vector[int64](0, 1), 7 * ln2 / 4},
		{lossOf(loss.BinaryCrossEntropy, 1, 1, 3), tensor.Of([]float32{0, -ln3}, 2, 1), tensor.Vector[float32](0, 1), 7 * ln2 / 2},
		{lossOf(loss.BinaryCrossEntropy, 1), tensor.Of([]float32{-900, 900}, 2, 1), tensor.Vector[float32](1, 1), 450},
		{lossOf(loss.MeanSquaredError, 2), tensor.Of([]float32{1, 2}, 1, 2), tensor.Of([]float32{2, 5}, 1, 2), 5},
	} {
		got, _, gradient, err := c.loss.Compute(c.logits, c.target)
		if err != nil || math.Abs(got-c.want) > 1e-6 {
			t.Fatalf("%s: %v, %v; want %v", c.loss.Name, got, err, c.want)
		}
		for i, g := range tensor.Data[float32](gradient) {
			moved := func(by float32) float64 {
				logits := c.logits.Clone()
				tensor.Data[float32](logits)[i] += by
				mean, _, _, _ := c.loss.Compute(logits, c.target)
				return mean
			}
			if want := (moved(step) - moved(-step)) / (2 * step); math.Abs(float64(g)-want) > 2e-3 {
				t.Errorf("%s: gradient %d is %v, want %v", c.loss.Name, i, g, want)
			}
		}
	}
}

func TestMetrics(t *testing.T) {
	probabilities := lossOf(loss.BinaryCrossEntropy, 1)
	probabilities.Probabilities = true
	for _, c := range []struct {
		loss           loss.Loss
		output, target *tensor.Tensor
		want           map[string]float64
	}{
		{
			probabilities, tensor.Of([]float32{0, 0.4, 0.4, 0.8, 1}, 5, 1), tensor.Vector[float32](0, 0, 1, 0, 1),
			map[string]float64{"loss": -math.Log(0.6*0.4*0.2) / 5, "accuracy": 0.6, "recall_0": 2.0 / 3, "recall_1": 0.5, "auroc": 4.5 / 6},
		},
		{
			lossOf(loss.CrossEntropy, 3), tensor.Of([]float32{99, 0, 0, 0, 0, 99}, 2, 3), tensor.Vector[int64](0, 1),
			map[string]float64{"loss": 49.5, "accuracy": 0.5, "recall_0": 1, "recall_1": 0, "recall_2": math.NaN()},
		},
		{
			lossOf(loss.MeanSquaredError, 1), tensor.Of([]float32{1, 2}, 2, 1), tensor.Vector[float32](2, -1),
			map[string]float64{"loss": 5, "mean_error": 2},
		},
	} {
		e := loss.Evaluation{Loss: c.loss}
		for range 2 {
			if err := e.Add(c.output, c.target); err != nil {
				t.Fatal(err)
			}
		}
		metrics, _ := e.Report()
		if len(metrics) != len(c.want) {
			t.Fatalf("%s has the metrics %v", c.loss.Name, metrics)
		}
		for name, want := range c.want {
			if got := tensor.Data[float64](metrics.Get(name))[0]; math.Abs(got-want) > 1e-6 || math.IsNaN(got) != math.IsNaN(want) {
				t.Errorf("%s: %s is %v, want %v", c.loss.Name, name, got, want)
			}
		}
		if _, means := e.Report(); !math.IsNaN(tensor.Data[float64](means.Get("loss"))[0]) {
			t.Error("the evaluation did not begin anew")
		}
	}
}
