package torch

import (
	"regexp"
	"slices"
	"strings"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The newer exporter's metadata: that of the graph, those of each node, and that of a constant.
const (
	signatureKey = "pkg.torch.export.ExportedProgram.graph_signature"
	callKey      = "pkg.torch.onnx.fx_node"
	classesKey   = "pkg.torch.onnx.class_hierarchy"
	stackKey     = "pkg.torch.onnx.stack_trace"
	foldedKey    = "pkg.onnxscript.optimizer.folded_from"
)

var (
	// signatureLine matches "p_fc_weight: PARAMETER target='fc.weight'".
	signatureLine = regexp.MustCompile(`(?m)^(\w+): ([A-Z_]+)(?: target='([^']*)')?(.*)$`)
	// reference matches the result and the arguments in "%linear = ...(args = (%x, %p_fc_weight))".
	reference   = regexp.MustCompile(`%(\w+)`)
	quoted      = regexp.MustCompile(`'([^']*)'`)
	paddedCall  = regexp.MustCompile(`aten\.embedding\.default\]\(args = \(%\w+, %\w+, (\d+)`)
	dropoutCall = regexp.MustCompile(`(?i)dropout\w*\([^\n]*\s*$`)
)

// signature is the module's tensors, as the file lists them.
type signature struct {
	// parameters has the names in calls of all parameters, in order; targets has their own names.
	parameters []string
	targets    map[string]string
}

// references gives the name of the call that n came from, and those of its arguments.
func references(n *ir.Node) (call string, arguments []string) {
	for _, match := range reference.FindAllStringSubmatch(n.Meta[callKey], -1) {
		arguments = append(arguments, match[1])
	}
	if arguments == nil {
		return "", nil
	}
	return arguments[0], arguments[1:]
}

func (m *Module) readSignature(text string) {
	s := signature{targets: map[string]string{}}
	inputs, _, _ := strings.Cut(text, "# outputs")
	for _, line := range signatureLine.FindAllStringSubmatch(inputs, -1) {
		s.targets[line[1]] = line[3]
		if line[2] == "PARAMETER" {
			s.parameters, m.Kinds[line[3]] = append(s.parameters, line[1]), Parameter
		} else if line[2] == "BUFFER" && !strings.Contains(line[4], "persistent=False") {
			m.Kinds[line[3]] = Buffer
		}
	}
	m.transposeBack(s)
	m.checkParameters(s)
	m.checkConstants()
	for n := range m.g.AllNodes() {
		if match := paddedCall.FindStringSubmatch(n.Meta[callKey]); match != nil && n.Op == "Gather" && len(n.Inputs) > 0 {
			m.markPadding(n, match[1])
		}
	}
	m.findDropout()
}

// transposeBack restores the weights of linear layers that the optimizer stored transposed.
func (m *Module) transposeBack(s signature) {
	var transposes []*ir.Node
	for i, init := range m.g.Initializers {
		readers, t := m.readers[init.Name], init.Tensor
		if !madeUp.MatchString(init.Name) || len(readers) != 1 || t.Rank() != 2 || t.DType() != tensor.F32 {
			continue
		}
		n := readers[0]
		_, arguments := references(n)
		if n.Op != "MatMul" || slices.Index(n.Inputs, init.Name) != 1 || !strings.Contains(n.Meta[callKey], "aten.linear.") ||
			len(arguments) < 2 || !slices.Contains(s.parameters, arguments[1]) || m.stored[s.targets[arguments[1]]] != nil {
			continue
		}
		name, rows, columns := s.targets[arguments[1]], t.Shape()[1], t.Shape()[0]
		weight := tensor.New(tensor.F32, rows, columns)
		kernel.Copy(kernel.RowMajor(tensor.Data[float32](weight), columns), kernel.RowMajor(tensor.Data[float32](t), rows).T(), rows, columns)
		m.g.Initializers[i], m.stored[name] = ir.Initializer{Name: name, Tensor: weight}, weight
		transposes = append(transposes, &ir.Node{
			Op: "Transpose", Version: n.Version, Inputs: []string{name}, Outputs: []string{init.Name},
			Attrs: ir.Attrs{"perm": []int64{1, 0}}, Meta: map[string]string{callKey: n.Meta[callKey]},
		})
	}
	m.g.Nodes = append(transposes, m.g.Nodes...)
	m.index()
}

// checkParameters makes sure that each parameter is read by the calls that had it, and by no other.
// One that the module never used, or that is tied to another, is rightly missing from the file; but
// that can be told from a loss only if every call is still there.
func (m *Module) checkParameters(s signature) {
	calls, used := map[string]bool{}, map[string]bool{}
	optimized := true
	for n := range m.g.AllNodes() {
		call, arguments := references(n)
		calls[call] = true
		for _, argument := range arguments {
			used[argument] = true
		}
		optimized = optimized && (n.Op != "Constant" || call == "")
	}
	complete := len(used) > 0
	for argument := range used {
		_, listed := s.targets[argument]
		complete = complete && (listed || calls[argument] || strings.HasPrefix(argument, "getitem"))
	}
	for _, p := range s.parameters {
		name := s.targets[p]
		switch {
		case m.stored[name] != nil:
		case used[p] || optimized && !complete:
			m.lose("the exporter's optimizer dropped, folded or merged the parameter %q", name)
		default:
			m.Notes = append(m.Notes, "not in the file: "+name+", which is unused or tied to another parameter")
		}
		for _, n := range m.readers[name] {
			// A sole reader may have had the parameter through a view that changed nothing, and is gone.
			if call, arguments := references(n); optimized && call != "" && len(m.readers[name]) > 1 && !slices.Contains(arguments, p) {
				m.lose("the exporter's optimizer merged the parameter %q with another tensor", name)
			}
		}
	}
}

// checkConstants makes sure that no constant was computed from a parameter, which may still be in
// the file for its other uses.
func (m *Module) checkConstants() {
	for _, init := range m.g.Initializers {
		for _, source := range quoted.FindAllStringSubmatch(m.g.ValueMeta[init.Name][foldedKey], -1) {
			// One that only lent its shape or element type gives integers, or one number throughout.
			if m.Kinds[source[1]] == Parameter && init.Tensor.DType().IsFloat() && !uniform(init.Tensor) {
				m.lose("the exporter's optimizer folded the parameter %q into the constant %q", source[1], init.Name)
			}
		}
	}
}

func uniform(t *tensor.Tensor) bool {
	data := tensor.As[float32](t)
	return !slices.ContainsFunc(data, func(x float32) bool { return x != data[0] })
}

// findDropout looks for the traces of a Dropout that was exported in evaluation mode: it became a
// clone, which the optimizer removes. A clone also makes a tensor contiguous.
func (m *Module) findDropout() {
	clones := map[string]bool{}
	inTransformer := false
	for n := range m.g.AllNodes() {
		call, arguments := references(n)
		if _, kept := n.Meta[plan.DropoutKey]; strings.HasPrefix(call, "clone") && !kept {
			classes := n.Meta[classesKey]
			if strings.Contains(classes, "modules.dropout.") || dropoutCall.MatchString(n.Meta[stackKey]) {
				if strings.Contains(classes, "modules.transformer.") {
					inTransformer = true
				} else if m.LostDropout == "" {
					m.LostDropout = "at " + n.Label()
				}
			}
		}
		first := !clones[call]
		clones[call] = true
		removed := func(argument string) bool { return strings.HasPrefix(argument, "clone") && !clones[argument] }
		if first && m.LostDropout == "" && slices.ContainsFunc(arguments, removed) && !m.afterStrided(n, call) {
			m.LostDropout = "before " + n.Label()
		}
	}
	if inTransformer {
		m.Notes = append(m.Notes, "dropout: none in the transformer layers, whose ratio this export does not record")
	}
}

// afterStrided reports whether the call reads a value that PyTorch would hold in a strided view.
func (m *Module) afterStrided(n *ir.Node, call string) bool {
	return slices.ContainsFunc(n.Inputs, func(name string) bool {
		maker := m.makers[name]
		if maker == nil {
			return false
		}
		own, _ := references(maker)
		return own != call && slices.Contains([]string{"Transpose", "Expand", "Slice", "Split", "Gather", "Squeeze"}, maker.Op) &&
			!strings.HasPrefix(own, "embedding")
	})
}
