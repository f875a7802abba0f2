// Package torch undoes what PyTorch's ONNX exporters do to a network, so that it trains as the
// original would; and where that cannot be done, it says what was lost.
//
// There are two exporters. The newer one (dynamo) lists the module's parameters and buffers in the
// graph's metadata, and notes on each node the call that it came from; its optimizer folds, drops
// and merges parameters. The older one leaves only the names of the initializers.
package torch

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// ExportLine is the call that keeps everything.
const ExportLine = `torch.onnx.export(net.train(), (x,), "net.onnx", dynamo=False, input_names=["x"], ` +
	`dynamic_axes={"x": {0: "batch"}}, training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False)`

// Kind is what an initializer was in the module.
type Kind uint8

// The kinds of initializer.
const (
	Literal   Kind = iota // a constant of the exporter's, which no state_dict has
	Buffer                // in the state_dict, and never changed
	Statistic             // a running statistic of batch normalization
	Parameter
)

// Module is what is known of the module that a graph was exported from.
type Module struct {
	// Kinds has the kind of each initializer.
	Kinds map[string]Kind
	// Guessed names the initializers whose kind the file does not settle.
	Guessed []string
	// Lost, if set, says why training would not give what PyTorch gives.
	Lost error
	// LostDropout, if set, says where the module had a Dropout whose ratio the file lacks.
	LostDropout string
	// Notes are further lines for people.
	Notes []string

	g       *ir.Graph
	stored  map[string]*tensor.Tensor
	makers  map[string]*ir.Node
	readers map[string][]*ir.Node
}

// Restore changes the graph of m so that it is in inference form, has an initializer for each
// parameter that can be told, and marks what differs in training.
func Restore(m *ir.Model) *Module {
	module := &Module{Kinds: map[string]Kind{}, g: m.Graph}
	module.index()
	if signature, ok := m.Graph.Meta[signatureKey]; ok {
		module.readSignature(signature)
	} else {
		module.readNames(m.Producer == "pytorch")
	}
	module.leaveTrainingMode(m.Graph)
	module.markStatistics()
	module.prune()
	return module
}

// index is called again after each change to the graph.
func (m *Module) index() {
	m.stored, m.makers, m.readers = map[string]*tensor.Tensor{}, map[string]*ir.Node{}, map[string][]*ir.Node{}
	for _, init := range m.g.Initializers {
		m.stored[init.Name] = init.Tensor
	}
	for n := range m.g.AllNodes() {
		for _, name := range n.Inputs {
			m.readers[name] = append(m.readers[name], n)
		}
		for _, name := range n.Outputs {
			m.makers[name] = n
		}
		for _, sub := range n.Subgraphs() {
			m.indexOutputs(sub)
		}
	}
	m.indexOutputs(m.g)
	delete(m.readers, "")
}

// indexOutputs gives each output of g a reader that is no op.
func (m *Module) indexOutputs(g *ir.Graph) {
	for _, out := range g.Outputs {
		m.readers[out.Name] = append(m.readers[out.Name], new(ir.Node))
	}
}

func (m *Module) lose(format string, args ...any) {
	if m.Lost == nil {
		m.Lost = fmt.Errorf(format, args...)
	}
}

// prune drops the nodes and literals that no output depends on.
func (m *Module) prune() {
	live := map[string]bool{}
	for _, out := range m.g.Outputs {
		live[out.Name] = true
	}
	dead := func(n *ir.Node) bool {
		return !slices.ContainsFunc(n.Outputs, func(name string) bool { return name != "" && live[name] })
	}
	for _, n := range slices.Backward(m.g.Nodes) {
		if !dead(n) {
			for _, name := range append(n.Captures(), n.Inputs...) {
				live[name] = true
			}
		}
	}
	m.g.Nodes, m.g.Values = slices.DeleteFunc(m.g.Nodes, dead), nil
	m.g.Initializers = slices.DeleteFunc(m.g.Initializers, func(init ir.Initializer) bool {
		return !live[init.Name] && m.Kinds[init.Name] == Literal
	})
}

func annotate(n *ir.Node, key, value string) {
	if n.Meta == nil {
		n.Meta = map[string]string{}
	}
	n.Meta[key] = value
}
