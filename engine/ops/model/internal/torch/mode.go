package torch

import (
	"slices"
	"strconv"

	"bbnode/engine/ops/model/internal/plan"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
)

// leaveTrainingMode puts the nodes of g into inference form. It leaves a node alone if the graph
// reads what only its training form gives.
func (m *Module) leaveTrainingMode(g *ir.Graph) {
	constants := static.NewScope(g)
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
			m.markDropout(n, constants)
		} else {
			n.Outputs = n.Outputs[:1]
			delete(n.Attrs, "training_mode")
		}
	}
}

func (m *Module) markDropout(n *ir.Node, constants *static.Scope) {
	ratio := float64(ir.Attr(n, "ratio", float32(0.5)))
	for i, name := range n.Inputs[1:] {
		if name == "" {
			continue
		}
		x, known := m.number(name, constants)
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
func (m *Module) number(name string, constants *static.Scope) (x float64, known bool) {
	n := m.makers[name]
	if n != nil && len(n.Inputs) > 0 && slices.Contains([]string{"Identity", "Cast", "CastLike"}, n.Op) {
		return m.number(n.Inputs[0], constants)
	}
	if n != nil && (n.Op != "Constant" || constants.Import(n) != nil) {
		return 0, false
	}
	if t := m.stored[name]; t != nil {
		return constants.Constant(t).Number()
	}
	if v := constants.Get(name); v != nil {
		return v.Number()
	}
	return 0, false
}
