package torch

import (
	"slices"
	"strconv"

	"bbnode/engine/ops/model/internal/plan"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// leaveTrainingMode puts the nodes of g into inference form. It leaves a node alone if the graph
// reads what only its training form gives.
func (m *Module) leaveTrainingMode(g *ir.Graph) {
	for _, n := range g.Nodes {
		for _, sub := range n.Subgraphs() {
			m.leaveTrainingMode(sub)
		}
		if n.Op != "Dropout" && n.Op != "BatchNormalization" || len(n.Inputs) == 0 || len(n.Outputs) == 0 {
			continue
		}
		if slices.ContainsFunc(n.Outputs[1:], func(name string) bool { return m.readers[name] != nil }) {
			m.lose("%s has further outputs that are read", n.Label())
		} else if n.Op == "Dropout" {
			m.markDropout(n)
		} else {
			n.Outputs = n.Outputs[:1]
			delete(n.Attrs, "training_mode")
		}
	}
}

func (m *Module) markDropout(n *ir.Node) {
	ratio := float64(ir.Attr(n, "ratio", float32(0.5)))
	for i, name := range n.Inputs[1:] {
		if name == "" {
			continue
		}
		x, known := m.number(name)
		if !known {
			m.lose("%s has a ratio or a mode that is not a constant", n.Label())
			return
		}
		if i == 0 {
			ratio = x
		}
	}
	n.Op, n.Inputs, n.Outputs, n.Attrs = "Identity", n.Inputs[:1], n.Outputs[:1], nil
	annotate(n, plan.DropoutKey, strconv.FormatFloat(ratio, 'g', -1, 32))
}

// number evaluates a value that is a stored number, perhaps behind casts.
func (m *Module) number(name string) (x float64, known bool) {
	n := m.makers[name]
	if n != nil && len(n.Inputs) > 0 && slices.Contains([]string{"Identity", "Cast", "CastLike"}, n.Op) {
		return m.number(n.Inputs[0])
	}
	t := m.stored[name]
	if n != nil {
		t = catalog.ConstantValue(n)
	}
	if t == nil || t.Len() != 1 {
		return 0, false
	}
	return tensor.As[float64](t)[0], true
}
