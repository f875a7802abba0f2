package model

import (
	"math"
	"slices"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/ops/model/internal/loss"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// units turn the outputs of a network that learns standardized labels into the labels' own units:
// y·deviation + mean. They are the last nodes of the graph, so metrics and the exported file have
// them with no further help. Each has one value, or one for each output.
type units struct{ mean, deviation []float32 }

const (
	// unitsPrefix begins the names of those nodes, and unitNodes is their number.
	unitsPrefix, unitNodes = "/label_units/", 4
	// maxDeviation and its inverse keep a deviation's square within f32.
	maxDeviation = 1e18
)

// applyUnits gives the graph the job's units, in place of those that an exported file has: at the
// end of its graph, or among the further tensors of the job's weights.
func (t *trainee) applyUnits(further map[string]*tensor.Tensor) (err error) {
	s := t.settings
	bare, u := splitUnits(t.graph)
	switch mean, deviation := further["label_mean"], further["label_deviation"]; {
	case len(s.LabelMean)+len(s.LabelDeviation) > 0:
		if u, err = t.unitsOf(s.LabelMean, s.LabelDeviation); err != nil {
			return err
		}
	case mean != nil && deviation != nil && t.loss.Name == loss.MeanSquaredError:
		if u, err = t.unitsOf(tensor.As[float64](mean), tensor.As[float64](deviation)); err != nil {
			return setting.Blame("weights", "%s: %w", s.Weights, err)
		}
	}
	if u == nil {
		return nil
	}
	if s.Weights != "" { // which hold the units, as an export does
		bare.Initializers, _ = u.fold(bare, func(y, mean, deviation float64) float64 { return (y - mean) / deviation })
	}
	b := *t.batched
	b.graph = u.join(bare, t.source.model.Opsets[""])
	t.batched, t.loss.Deviations = &b, u.deviation
	return nil
}

// unitsOf checks a mean and a deviation against the network. Either may be empty.
func (t *trainee) unitsOf(mean, deviation []float64) (*units, error) {
	outputs := 1
	if shape := t.output.Shape; len(shape) > 1 {
		outputs = shape[len(shape)-1].Size
	}
	for _, list := range []struct {
		key    string
		values []float64
		least  float64
	}{{"label_deviation", deviation, 1 / maxDeviation}, {"label_mean", mean, -maxDeviation}} {
		switch n := len(list.values); {
		case n == 0:
		case t.loss.Name != loss.MeanSquaredError:
			return nil, setting.Blame(list.key, "it is for a regression, but the loss is %s; remove the key", t.loss.Name)
		case n != 1 && n != outputs:
			return nil, setting.Blame(list.key, "it has %d values, but the network gives %v; give one, or one for each output", n, t.output)
		}
		for _, v := range list.values {
			if err := setting.Between(list.key, v, list.least, maxDeviation); err != nil {
				return nil, err
			}
		}
	}
	return &units{floatsOr(mean, 0), floatsOr(deviation, 1)}, nil
}

func floatsOr(values []float64, neutral float32) []float32 {
	if len(values) == 0 {
		return []float32{neutral}
	}
	return tensor.As[float32](tensor.Vector(values...))
}

// join ends g, which it changes, with the units. The output keeps its name.
func (u *units) join(g *ir.Graph, opset int) *ir.Graph {
	const standard, deviation, scaled, mean = unitsPrefix + "standard", unitsPrefix + "deviation", unitsPrefix + "scaled", unitsPrefix + "mean"
	output := g.Outputs[0].Name
	rename(g, output, standard)
	add := func(op, result string, attrs ir.Attrs, inputs ...string) {
		name := unitsPrefix + op + "/" + result
		g.Nodes = append(g.Nodes, &ir.Node{Op: op, Name: name, Version: opset, Inputs: inputs, Outputs: []string{result}, Attrs: attrs})
	}
	add("Constant", mean, ir.Attrs{"value": tensor.Vector(u.mean...)})
	add("Constant", deviation, ir.Attrs{"value": tensor.Vector(u.deviation...)})
	add("Mul", scaled, nil, standard, deviation)
	add("Add", output, nil, scaled, mean)
	return g
}

// splitUnits gives a copy of g without the units that it ends with, and those or nil.
func splitUnits(g *ir.Graph) (*ir.Graph, *units) {
	g = g.Clone()
	kept, tail := g.Nodes[:max(len(g.Nodes)-unitNodes, 0)], g.Nodes[max(len(g.Nodes)-unitNodes, 0):]
	values := func(i int, name string) []float32 {
		if len(tail) < unitNodes || tail[i].Op != "Constant" || !slices.Equal(tail[i].Outputs, []string{unitsPrefix + name}) {
			return nil
		}
		return tensor.As[float32](catalog.ConstantValue(tail[i]))
	}
	u := &units{values(0, "mean"), values(1, "deviation")}
	if len(u.mean) == 0 || len(u.deviation) == 0 {
		return g, nil
	}
	g.Nodes = kept
	rename(g, unitsPrefix+"standard", g.Outputs[0].Name)
	return g, u
}

func rename(g *ir.Graph, from, to string) {
	for n := range g.AllNodes() {
		for _, names := range [][]string{n.Inputs, n.Outputs} {
			for i, name := range names {
				if name == from {
					names[i] = to
				}
			}
		}
	}
}

// lastLayer is the node that computes the outputs of g, whatever shape they then get.
func lastLayer(g *ir.Graph) *ir.Node {
	name := g.Outputs[0].Name
	for _, n := range slices.Backward(g.Nodes) {
		if slices.Contains(n.Outputs, name) {
			if !slices.Contains([]string{"Identity", "Squeeze", "Unsqueeze", "Reshape", "Flatten"}, n.Op) {
				return n
			}
			name = n.Inputs[0]
		}
	}
	return new(ir.Node)
}

// EndsLinearly reports whether no activation bounds the network's outputs.
func (n *Network) EndsLinearly() bool {
	b, err := n.batched()
	if err != nil {
		return false
	}
	bare, _ := splitUnits(b.graph)
	return slices.Contains([]string{"Gemm", "MatMul", "Add", "Conv", "ConvTranspose"}, lastLayer(bare).Op)
}

// fold gives the initializers of g, changed so that each output y becomes affine(y, mean, deviation).
// It changes none, and says so, unless g ends in a Linear layer with a weight and bias of its own.
func (u *units) fold(g *ir.Graph, affine func(y, mean, deviation float64) float64) (_ []ir.Initializer, folded bool) {
	all, layer := slices.Clone(g.Initializers), lastLayer(g)
	if layer.Op != "Gemm" || len(layer.Inputs) != 3 || ir.Attr(layer, "transB", int64(0)) != 1 || ir.Attr(layer, "beta", float32(1)) != 1 {
		return all, false
	}
	own := func(name string) int {
		for n := range g.AllNodes() {
			if n != layer && slices.Contains(n.Inputs, name) {
				return -1
			}
		}
		return slices.IndexFunc(all, func(init ir.Initializer) bool { return init.Name == name })
	}
	weight, bias := own(layer.Inputs[1]), own(layer.Inputs[2])
	if weight < 0 || bias < 0 {
		return all, false
	}
	outputs := all[weight].Tensor.Shape()[0]
	if all[bias].Tensor.Len() != outputs || outputs%len(u.mean) != 0 || outputs%len(u.deviation) != 0 {
		return all, false
	}
	for at, mean := range map[int][]float32{weight: {0}, bias: u.mean} {
		t := all[at].Tensor.Cast(tensor.F32).Clone()
		for i, v := range tensor.Data[float32](t) {
			output := i / (t.Len() / outputs)
			tensor.Data[float32](t)[i] = float32(affine(float64(v), float64(mean[output%len(mean)]), float64(u.deviation[output%len(u.deviation)])))
		}
		all[at].Tensor = t
	}
	return all, true
}

// inUnits gives the initializers for a state_dict, with the units of g in its last layer. Where
// that cannot be, they are further tensors, which load_state_dict does not pass over in silence.
func inUnits(g *ir.Graph) (stored []ir.Initializer, further ir.Params) {
	bare, u := splitUnits(g)
	if u == nil {
		return g.Initializers, nil
	}
	stored, folded := u.fold(bare, func(y, mean, deviation float64) float64 { return math.FMA(y, deviation, mean) })
	if !folded {
		further = ir.Params{{Name: "label_mean", Tensor: tensor.Vector(u.mean...)}, {Name: "label_deviation", Tensor: tensor.Vector(u.deviation...)}}
	}
	return stored, further
}
