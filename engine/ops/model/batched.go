package model

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/ops/model/internal/batch"
	"bbnode/engine/ops/model/internal/loss"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/engine/ops/model/internal/torch"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// batched is a network from one batch of any size to another.
type batched struct {
	graph         *ir.Graph
	input, output ir.Type
	head          plan.Head
	// sample is the exact type of an input that the network takes.
	sample ir.Type
	// widest is the number of bytes that a row of the sample has in its largest activation.
	widest int
	// mixes is set if a row's output may depend on the others of its batch.
	mixes bool
}

// probeSizes are tried for the dimensions that a network leaves open, such as a sequence's length.
var probeSizes = [...]int{32, 8, 64, 28, 224, 2}

func newBatched(g *ir.Graph) (*batched, error) {
	if len(g.Inputs) != 1 || len(g.Outputs) != 1 {
		return nil, fmt.Errorf("the network has %d inputs and %d outputs, but data can be fed only to one that has one of each; wrap it in a module that has",
			len(g.Inputs), len(g.Outputs))
	}
	input := g.Inputs[0].Type
	if input.Elem == tensor.Undefined || len(input.Shape) == 0 || slices.Contains(ir.Sizes(input.Shape), 0) {
		return nil, fmt.Errorf("the network's input is %v, but must be a tensor whose first dimension is the batch", input)
	}
	b, err := fit(g, input)
	if err != nil && input.Shape[0].Size < 0 {
		// len(x) bakes the batch size into an export even if its input's is dynamic.
		for _, size := range batch.Baked(g) {
			if b, err := fit(g, ir.TensorType(input.Elem, append(ir.Dims(size), input.Shape[1:]...))); err == nil {
				return b, nil
			}
		}
	}
	return b, err
}

// fit takes g for a network that was exported with that input.
func fit(g *ir.Graph, input ir.Type) (*batched, error) {
	b := &batched{graph: g, input: ir.TensorType(input.Elem, append([]ir.Dim{ir.Symbol(batch.Symbol)}, input.Shape[1:]...))}
	if err := b.probe(input); err != nil {
		return nil, err
	}
	if size := input.Shape[0].Size; size > 0 {
		var err error
		if b.graph, err = batch.Free(g, ir.Sizes(b.sample.Shape)); err != nil {
			return nil, fmt.Errorf("the network is tied to a batch size of %d (%w). Export it with %s", size, err, torch.ExportLine)
		}
	}
	if !b.output.Elem.IsFloat() || len(b.output.Shape) == 0 || b.output.Shape[0] != b.sample.Shape[0] {
		return nil, fmt.Errorf("for an input of %v the network gives %v, but must give floating-point numbers with the batch as their first dimension",
			b.sample, b.output)
	}
	b.output.Shape[0] = b.input.Shape[0]
	return b, nil
}

// probe finds the output's type by importing the network for inputs of exact types. A dimension in
// which two outputs differ is open.
func (b *batched) probe(input ir.Type) error {
	const rows = 11 // a size that no export is likely to have baked in
	var failure error
	found := false
	for _, open := range probeSizes {
		sizes := ir.Sizes(input.Shape)
		for i, size := range sizes {
			if size < 0 && i == 0 {
				sizes[i] = rows
			} else if size < 0 {
				sizes[i] = open
			}
		}
		sample := ir.TensorType(input.Elem, ir.Dims(sizes...))
		outline, err := plan.Network{Graph: b.graph}.Outline(sample)
		output := outline.Output
		if err == nil && found {
			for i := range min(len(output.Shape), len(b.output.Shape)) {
				if output.Shape[i] != b.output.Shape[i] {
					b.output.Shape[i] = ir.Symbol("")
				}
			}
			break
		}
		if failure = cmp.Or(failure, err); err == nil {
			b.sample, b.output, b.head, found = sample, output, outline.Head, true
			b.widest, b.mixes = outline.Widest/sizes[0], outline.Mixes
		}
		if !slices.Contains(ir.Sizes(input.Shape[1:]), -1) {
			break
		}
	}
	if !found {
		return failure
	}
	return nil
}

// fittingLoss may be called on nil, for a network that no loss fits.
func (b *batched) fittingLoss() string {
	switch {
	case b == nil:
	case b.head != plan.Sigmoid && (loss.Loss{Name: loss.CrossEntropy, Output: b.output}).Check() == nil:
		return loss.CrossEntropy
	case b.head != plan.Plain:
		return loss.BinaryCrossEntropy
	}
	return loss.MeanSquaredError
}

// loss gives the loss that the settings choose.
func (b *batched) loss(s *Settings) (loss.Loss, error) {
	l := loss.Loss{Name: cmp.Or(s.Loss, b.fittingLoss()), Output: b.output, Weights: s.ClassWeights}
	if err := setting.OneOf("loss", l.Name, loss.Names()...); err != nil {
		return l, err
	}
	if err := l.Check(); err != nil {
		return l, setting.Blame("loss", "%w", err)
	}
	classes := 2
	switch l.Name {
	case loss.CrossEntropy:
		l.Probabilities, classes = b.head == plan.Softmax, l.Classes()
	case loss.BinaryCrossEntropy:
		l.Probabilities = b.head != plan.Plain
	}
	switch {
	case len(l.Weights) == 0:
	case l.Name == loss.MeanSquaredError:
		return l, setting.Blame("class_weights", "%s has no classes; remove the key", l.Name)
	case len(l.Weights) != classes:
		return l, setting.Blame("class_weights", "there are %d, but the network has %d classes", len(l.Weights), classes)
	case !(slices.Min(l.Weights) >= 0 && slices.Max(l.Weights) > 0 && slices.Max(l.Weights) < math.MaxFloat32):
		return l, setting.Blame("class_weights", "each must be a finite number of 0 or more, and one above 0")
	}
	return l, nil
}

// describe gives all of a description that does not concern the parameters.
func (b *batched) describe(l loss.Loss) catalog.Description {
	metrics, means := (&loss.Evaluation{Loss: l}).Report()
	return catalog.Description{Role: ir.RoleModel, Classes: l.Classes(), Types: map[string]ir.Type{
		"input": b.input, "output": b.output, "target": l.Target(), "metrics": ir.TypeOf(metrics), "means": ir.TypeOf(means),
	}}
}

// admit checks a batch against the network's input.
func (b *batched) admit(x *tensor.Tensor) error {
	fits := func(size int, dim ir.Dim) bool { return size > 0 && (dim.Size < 0 || dim.Size == size) }
	if x.DType() != b.input.Elem || !slices.EqualFunc(x.Shape(), b.input.Shape, fits) {
		return fmt.Errorf("the network takes %v, but was given %v", b.input, ir.TypeOf(x))
	}
	return nil
}
