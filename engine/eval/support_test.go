package eval_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

var errBroken = errors.New("broken")

func ints(v ir.Value) []int64 { return tensor.Data[int64](v.(*tensor.Tensor)) }

func increment(out *tensor.Tensor, x ir.Value) error {
	dst := tensor.Data[int64](out)
	for i, v := range ints(x) {
		dst[i] = v + 1
	}
	return nil
}

// toys are ops on i64 tensors, one for each way in which a kernel can make its output.
var toys = map[string]eval.Kernel{
	"Next":    func(c *eval.Call) error { return increment(c.Alloc(0, tensor.I64, c.Tensor(0).Shape()...), c.In[0]) },
	"InPlace": func(c *eval.Call) error { return increment(c.Overwrite(0, 0), c.In[0]) },
	"View":    func(c *eval.Call) error { c.View(0, c.Tensor(0), c.Tensor(0).Shape()...); return nil },
	"Same":    func(c *eval.Call) error { c.Out[0] = c.In[0]; return nil },
	"Alias":   func(c *eval.Call) error { c.Out[0] = c.Tensor(0).Reshape(c.Tensor(0).Shape()...); return nil },
	"Sum": func(c *eval.Call) error {
		for i := range c.Scratch(2 * c.Tensor(0).Len()) {
			c.Scratch(1)[0] = float32(i)
		}
		dst := tensor.Data[int64](c.Overwrite(0, 0))
		for i := range dst {
			dst[i] = ints(c.In[0])[i] + ints(c.In[1])[i]
		}
		return nil
	},
	"Below": func(c *eval.Call) error {
		tensor.Data[bool](c.Alloc(0, tensor.Bool))[0] = ints(c.In[0])[0] < ints(c.In[1])[0]
		return nil
	},
	"Sized":   func(c *eval.Call) error { c.Alloc(0, tensor.U8, int(ints(c.In[0])[0])); return nil },
	"Nothing": func(*eval.Call) error { return nil },
	"Fail":    func(*eval.Call) error { return errBroken },
	"Panic":   func(*eval.Call) error { panic("boom") },
	"Any": func(c *eval.Call) error {
		c.Out[0] = c.In[slices.IndexFunc(c.In, func(v ir.Value) bool { return v != nil })]
		return nil
	},
	// Env hands the call to the test.
	"Env": func(c *eval.Call) error { c.Env.(func(*eval.Call))(c); return nil },
}

func bindToy(n *ir.Node) (eval.Kernel, error) {
	if k := toys[n.Op]; k != nil {
		return k, nil
	}
	return nil, fmt.Errorf("no op %s", n.Op)
}

// node reads "outputs = Op inputs", where _ leaves an input out and syscall.Op is in that domain.
func node(text string, attrs ...ir.Attrs) *ir.Node {
	outputs, rest, _ := strings.Cut(text, "=")
	words := strings.Fields(rest)
	n := &ir.Node{Op: words[0], Outputs: strings.Fields(outputs)}
	if op, ok := strings.CutPrefix(n.Op, "syscall."); ok {
		n.Domain, n.Op = ir.DomainSyscall, op
	}
	for _, name := range words[1:] {
		n.Inputs = append(n.Inputs, strings.TrimPrefix(name, "_"))
	}
	if len(attrs) > 0 {
		n.Attrs = attrs[0]
	}
	return n
}

func graph(inputs, outputs string, nodes ...*ir.Node) *ir.Graph {
	infos := func(names string) (list []ir.ValueInfo) {
		for name := range strings.FieldsSeq(names) {
			list = append(list, ir.ValueInfo{Name: name})
		}
		return list
	}
	return &ir.Graph{Inputs: infos(inputs), Outputs: infos(outputs), Nodes: nodes}
}

func compile(t testing.TB, g *ir.Graph) *eval.Plan {
	t.Helper()
	plan, err := eval.Compile(g, bindToy)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func run(t *testing.T, g *ir.Graph, env any, inputs ...ir.Value) []ir.Value {
	t.Helper()
	outputs, err := compile(t, g).Run(t.Context(), eval.Options{Env: env}, inputs)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func number(n int64) ir.Value { return tensor.Scalar(n) }

func wantInts(t *testing.T, got ir.Value, want ...int64) {
	t.Helper()
	if !slices.Equal(ints(got), want) {
		t.Errorf("got %v, want %v", ints(got), want)
	}
}
