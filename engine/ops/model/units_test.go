package model_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
)

const labelMean, labelDeviation = 3e5, 1e5

func regression(s *model.Settings) { s.Loss = "mse" }

func inPrices(s *model.Settings) {
	s.Loss, s.LabelMean, s.LabelDeviation = "mse", []float64{labelMean}, []float64{labelDeviation}
}

func prices(standard *tensor.Tensor) *tensor.Tensor {
	t := standard.Clone()
	for i, v := range tensor.Data[float32](t) {
		tensor.Data[float32](t)[i] = v*labelDeviation + labelMean
	}
	return t
}

func (s *subject) exported(t *testing.T, format string) string {
	t.Helper()
	var content bytes.Buffer
	succeed(s.spec.Export(&content, s.State(), format))
	file := filepath.Join(t.TempDir(), "model."+format)
	succeed(os.WriteFile(file, content.Bytes(), 0o600))
	return file
}

func TestUnitsTrainAsStandardizedLabelsDoAndAreExported(t *testing.T) {
	const tolerance = 1e-5 * labelDeviation
	x, _ := caseData()
	file := caseFile("mlp")
	plain, scaled := open(file, regression), open(file, inPrices)
	y := tensor.New(tensor.F32, plain.predict(x).Shape()...)
	tensor.Data[float32](y)[0] = 2
	for range 3 {
		want := plain.step(x, y)
		near(t, "loss", tensor.Vector(scaled.step(x, prices(y))/labelDeviation/labelDeviation), tensor.Vector(want), 1e-5)
	}
	nearParams(t, scaled.params(), plain.params(), 1e-5)
	want := prices(plain.predict(x))

	network, weights := scaled.exported(t, "onnx"), scaled.exported(t, "safetensors")
	withWeights := func(s *model.Settings) { s.Weights = role.File(weights) }
	for name, s := range map[string]*subject{
		"trained": scaled, "network alone": open(network, regression), "network in the job": open(network, inPrices),
		"weights alone": open(file, regression, withWeights), "weights in the job": open(file, inPrices, withWeights),
	} {
		near(t, name, s.predict(x), want, tolerance)
	}
}

func TestUnitsThatNoLayerCanHoldAreTensorsOfTheirOwn(t *testing.T) {
	m := must(ir.Decode(must(os.ReadFile(caseFile("mlp"))), nil))
	last, file := m.Graph.Nodes[len(m.Graph.Nodes)-1], filepath.Join(t.TempDir(), "relu.onnx")
	m.Graph.Nodes = append(m.Graph.Nodes, &ir.Node{Op: "Relu", Version: last.Version, Inputs: []string{"z"}, Outputs: last.Outputs})
	last.Outputs = []string{"z"}
	succeed(os.WriteFile(file, must(ir.Encode(m)), 0o600))
	scaled := open(file, inPrices)
	weights := scaled.exported(t, "safetensors")
	near(t, "deviation", readTensors(weights).Get("label_deviation"), tensor.Vector[float32](labelDeviation), 0)

	x, _ := caseData()
	withWeights := func(s *model.Settings) { s.Weights = role.File(weights) }
	near(t, "weights alone", open(file, regression, withWeights).predict(x), scaled.predict(x), 0)
	near(t, "weights in the job", open(file, inPrices, withWeights).predict(x), scaled.predict(x), 0)

	var damaged bytes.Buffer
	tensors := readTensors(weights)
	clear(tensors.Get("label_deviation").Bytes())
	succeed(safetensors.Write(&damaged, tensors))
	succeed(os.WriteFile(weights, damaged.Bytes(), 0o600))
	_, err := describe(file, regression, withWeights)
	refused(t, err, "label_deviation")
}

func TestUnitsAreChecked(t *testing.T) {
	for want, change := range map[string]option{
		"for a regression": func(s *model.Settings) { s.Loss = "cross_entropy" },
		"it has 2 values":  func(s *model.Settings) { s.LabelMean = []float64{1, 2} },
		"but is 0":         func(s *model.Settings) { s.LabelDeviation = []float64{0} },
	} {
		_, err := describe(caseFile("mlp"), inPrices, change)
		refused(t, err, want)
	}
}
