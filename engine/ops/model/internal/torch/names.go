package torch

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bbnode/engine/ops/model/internal/grad"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

var (
	// madeUp matches the names that exporters give to what they computed themselves.
	madeUp = regexp.MustCompile(`^(onnx::|/|_v_\d+$|val_\d+$|\d+$)`)
	// layerTensor matches the names of the parameters of PyTorch's own layers.
	layerTensor = regexp.MustCompile(`(?i)(weight|bias)[^.]*$`)
	// bufferName matches what people call their buffers; but log_std and its like are learnt.
	bufferName = regexp.MustCompile(`(?i)(^|[._])(mean|std|stddev|var|variance|mask|inv_freq|freqs_(cos|sin)|buffer|const|constant)$`)
	logarithm  = regexp.MustCompile(`(?i)(^|[._])log_[^.]*$`)
)

// readNames tells the kinds of the initializers of a file that does not list them.
func (m *Module) readNames(fromTorch bool) {
	inOrder := len(m.g.Initializers)
	if fromTorch {
		m.unshare()
	}
	// A state_dict has each module's parameters before its buffers, so what follows a buffer is one.
	pastParameters := map[string]bool{}
	for i, init := range m.g.Initializers {
		name, t := init.Name, init.Tensor
		owner := name[:strings.LastIndex(name, ".")+1]
		switch {
		case fromTorch && madeUp.MatchString(name):
			if t.DType().IsFloat() {
				m.lose("the exporter folded parameters into the constant %q", name)
			}
		case !fromTorch && (!t.DType().IsFloat() || t.Len() == 1 && !m.readBy(name, "Gemm", "MatMul", "Conv", "Add") && !layerTensor.MatchString(name)):
		case !t.DType().IsFloat():
			m.Kinds[name], pastParameters[owner] = Buffer, true
		case layerTensor.MatchString(name) && (!strings.HasSuffix(name, "bias") || !isTable(t)):
			m.Kinds[name] = Parameter
		case pastParameters[owner] && i < inOrder || m.looksLikeBuffer(name):
			m.Kinds[name], m.Guessed, pastParameters[owner] = Buffer, append(m.Guessed, name), fromTorch
		default:
			if m.Kinds[name] = Parameter; fromTorch {
				m.Guessed = append(m.Guessed, name)
			}
		}
	}
	if fromTorch {
		m.markZeroRows()
		m.forgetTrace()
	}
}

// unshare gives its own initializer to each tensor that the older exporter, finding it equal to
// another, replaced by an Identity with the tensor's name.
func (m *Module) unshare() {
	m.g.Nodes = slices.DeleteFunc(m.g.Nodes, func(n *ir.Node) bool {
		if n.Op != "Identity" || len(n.Inputs) != 1 || len(n.Outputs) != 1 || m.stored[n.Inputs[0]] == nil ||
			madeUp.MatchString(n.Outputs[0]) && !madeUp.MatchString(n.Inputs[0]) && !strings.HasPrefix(n.Outputs[0], "onnx::") {
			return false
		}
		m.g.Initializers = append(m.g.Initializers, ir.Initializer{Name: n.Outputs[0], Tensor: m.stored[n.Inputs[0]]})
		return true
	})
	m.index()
}

func (m *Module) readBy(name string, ops ...string) bool {
	return slices.ContainsFunc(m.readers[name], func(n *ir.Node) bool { return slices.Contains(ops, n.Op) })
}

func (m *Module) looksLikeBuffer(name string) bool {
	return bufferName.MatchString(name) && !logarithm.MatchString(name) || m.scalesInput(name) || isTable(m.stored[name])
}

// scalesInput reports whether a tensor is subtracted from the network's input, or divides it.
func (m *Module) scalesInput(name string) bool {
	var raw func(name string) bool
	raw = func(name string) bool {
		n := m.makers[name]
		if n == nil {
			return m.stored[name] == nil
		}
		return slices.Contains([]string{"Sub", "Div", "Cast", "Reshape", "Flatten"}, n.Op) && len(n.Inputs) > 0 && raw(n.Inputs[0])
	}
	return slices.ContainsFunc(m.readers[name], func(n *ir.Node) bool {
		return (n.Op == "Sub" || n.Op == "Div") && len(n.Inputs) == 2 && n.Inputs[1] == name && raw(n.Inputs[0])
	})
}

// isTable reports whether t is plainly computed: an attention mask, which holds minus infinity or a
// stand-in for it, or sinusoidal positions, each row of which is sines and their cosines.
func isTable(t *tensor.Tensor) bool {
	const masked, tolerance = -1e4, 1e-4
	if t.DType() != tensor.F32 || t.Rank() < 2 || t.Len() == 0 {
		return false
	}
	data, width := tensor.Data[float32](t), t.Shape()[t.Rank()-1]
	if slices.Min(data) <= masked {
		return true
	}
	for row := range slices.Chunk(data, width) {
		squares := 0.0
		for _, x := range row {
			squares += float64(x * x)
		}
		if math.Abs(squares/float64(width)-0.5) > tolerance {
			return false
		}
	}
	return true
}

// markZeroRows finds the padding_idx of embeddings, which the older exporter leaves out: PyTorch
// makes that row, and no other, all zeros.
func (m *Module) markZeroRows() {
	for n := range m.g.AllNodes() {
		if n.Op != "Gather" || len(n.Inputs) == 0 || ir.Attr(n, "axis", int64(0)) != 0 || m.Kinds[n.Inputs[0]] != Parameter {
			continue
		}
		t := m.stored[n.Inputs[0]]
		if t.DType() != tensor.F32 || t.Rank() != 2 || t.Len() == 0 {
			continue
		}
		var zero []int
		for i, width := 0, t.Shape()[1]; i < t.Shape()[0]; i++ {
			if !slices.ContainsFunc(tensor.Data[float32](t)[i*width:][:width], func(x float32) bool { return x != 0 }) {
				zero = append(zero, i)
			}
		}
		if len(zero) == 1 && t.Shape()[0] > 1 {
			m.markPadding(n, strconv.Itoa(zero[0]))
		}
	}
}

func (m *Module) markPadding(gather *ir.Node, index string) {
	annotate(gather, grad.PaddingKey, index)
	m.Notes = append(m.Notes, "padding: row "+index+" of "+gather.Inputs[0]+" gets no gradient")
}
