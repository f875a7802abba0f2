package scaffold

import (
	"context"
	"math"

	"bbnode/engine/ops/data"
	"bbnode/engine/ops/model"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// chooseUnits scales the labels of a regression, since a new network's outputs are near 0.
func (d *draft) chooseUnits(ctx context.Context, network *model.Network, o Options) error {
	predictor, err := network.Predictor(d.model, 1)
	if err != nil {
		return err
	}
	needs := map[string]catalog.Description{"input": predictor.Description, "target": predictor.Description}
	examples, err := data.Load(ctx, d.data, needs, o.Data, o.Labels, 1)
	if err != nil {
		return err
	}
	defer examples.Close()
	labels := examples.LabelScale()
	size, err := outputSize(ctx, predictor, examples)
	const beyondNew = 100 // the outputs of a new network stay far below it
	switch {
	case err != nil:
		return err
	case size > beyondNew || size > labels.Size/2 && size < 4*labels.Size:
		d.findings = append(d.findings, "the network's outputs are in the labels' units already")
		return nil
	case network.EndsLinearly():
		d.model.LabelMean, d.model.LabelDeviation = labels.Mean, labels.Deviation
	default: // around their mean, the labels would leave the range of a ReLU
		d.model.LabelDeviation = labels.Largest
	}
	d.findings = append(d.findings, "the scale of the labels, which goes into the job; predictions and metrics stay in their units")
	return nil
}

// outputSize is the root of the mean square of the outputs, for rows from all over the data.
func outputSize(ctx context.Context, predictor *model.Predictor, examples *data.Examples) (float64, error) {
	const rows = 32
	var outputs []float64
	for row := 0; row < examples.Len(); row += 1 + examples.Len()/rows {
		batch, _ := examples.Batch(row, row+1)
		output, err := predictor.Predict(ctx, batch)
		if err != nil {
			return 0, err
		}
		outputs = append(outputs, tensor.As[float64](output)...)
	}
	length := 0.0
	for _, v := range outputs {
		length = math.Hypot(length, v)
	}
	return length / math.Sqrt(float64(len(outputs))), nil
}
