package model_test

import (
	"errors"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

// inFives serves the rows of a tensor, at most five at a time.
type inFives struct{ x *tensor.Tensor }

func (e inFives) Len() int     { return e.x.Shape()[0] }
func (inFives) BatchSize() int { return 5 }

func (e inFives) BatchOver(_ *tensor.Tensor, from, to int) (batch, labels *tensor.Tensor) {
	batch = rows(e.x, to-from)
	copy(batch.Bytes(), e.x.Bytes()[from*len(e.x.Bytes())/e.Len():])
	return batch, nil
}

func TestPredictAllKeepsTheOrderOnAnyThreads(t *testing.T) {
	x, _ := caseData()
	x = rows(x, 203)
	network := must(model.Load(role.File(caseFile("lenet")), readFile))
	all := func(threads int) *tensor.Tensor {
		var outputs []float32
		succeed(must(network.Predictor(nil, threads)).PredictAll(t.Context(), inFives{x}, func(p model.Prediction) error {
			outputs = append(outputs, tensor.Data[float32](p.Output)...)
			return nil
		}))
		return tensor.Vector(outputs...).Reshape(203, 10)
	}
	near(t, "in batches", all(1), predictFile(t, caseFile("lenet"), x), 1e-5)
	near(t, "on four threads", all(4), all(1), 0)

	full, taken := errors.New("the disk is full"), 0
	err := must(network.Predictor(nil, 4)).PredictAll(t.Context(), inFives{x}, func(model.Prediction) error {
		if taken++; taken == 3 {
			return full
		}
		return nil
	})
	if !errors.Is(err, full) || taken != 3 {
		t.Errorf("got %v after %d batches, want the third's failure", err, taken)
	}
}
