package model

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/engine/ops/model/internal/torch"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/infer"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// Network is an ONNX file in inference mode.
type Network struct {
	file   role.File
	model  *ir.Model
	module *torch.Module
	// batched fails for a network that is not a function from one batch of examples to another.
	batched func() (*batched, error)
}

// Load reads a network, and the files beside it that hold its weights.
func Load(file role.File, read func(role.File) ([]byte, error)) (*Network, error) {
	data, err := read(file)
	if err != nil {
		return nil, err
	}
	m, err := ir.Decode(data, func(location string) ([]byte, error) {
		return read(role.File(path.Join(path.Dir(string(file)), location)))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	n := &Network{file: file, model: m, module: torch.Restore(m)}
	n.batched = sync.OnceValues(func() (*batched, error) {
		b, err := newBatched(m.Graph)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		return b, nil
	})
	return n, nil
}

// Inputs gives the names and types of the inputs, as the file declares them.
func (n *Network) Inputs() []ir.ValueInfo { return n.model.Graph.Inputs }

// FittingLoss is the loss for a job that names none.
func (n *Network) FittingLoss() string {
	b, _ := n.batched()
	return b.fittingLoss()
}

// Run gives every output, by name. The batch of a network with one input may have any size.
func (n *Network) Run(ctx context.Context, inputs map[string]*tensor.Tensor, threads int) (ir.Params, error) {
	g := n.model.Graph
	if len(g.Inputs) == 1 {
		if x := inputs[g.Inputs[0].Name]; x != nil && g.Inputs[0].Type.Admits(ir.TypeOf(x)) != nil {
			if b, err := n.batched(); err == nil {
				g = b.graph
			}
		}
	}
	values, err := arrange(g.Inputs, inputs)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.file, err)
	}
	program, err := compile(g, values)
	if err == nil {
		values, err = program.Run(ctx, eval.Options{Threads: threads}, values)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.file, err)
	}
	outputs := make(ir.Params, len(values))
	for i, v := range values {
		t, ok := v.(*tensor.Tensor)
		if !ok {
			return nil, fmt.Errorf("%s: the output %q is not a tensor", n.file, g.Outputs[i].Name)
		}
		outputs[i] = ir.Param{Name: g.Outputs[i].Name, Tensor: t}
	}
	return outputs, nil
}

func arrange(declared []ir.ValueInfo, given map[string]*tensor.Tensor) ([]ir.Value, error) {
	var names []string
	for _, in := range declared {
		names = append(names, in.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no input %q%s; the inputs are: %s", name, suggest.Hint(name, names), strings.Join(names, ", "))
		}
	}
	var values []ir.Value
	for _, in := range declared {
		t := given[in.Name]
		if t == nil {
			return nil, fmt.Errorf("the input %q, of type %v, was not given", in.Name, in.Type)
		}
		if in.Type.Admits(ir.TypeOf(t)) != nil {
			return nil, fmt.Errorf("the input %q must be of type %v, not %v", in.Name, in.Type, ir.TypeOf(t))
		}
		values = append(values, t)
	}
	return values, nil
}

// compile plans g for the types of the inputs. A graph whose shapes depend on the inputs' values
// has no such plan, and runs as it stands.
func compile(g *ir.Graph, inputs []ir.Value) (*eval.Plan, error) {
	types := make([]ir.Type, len(inputs))
	for i, v := range inputs {
		types[i] = ir.TypeOf(v)
	}
	if program, err := (plan.Network{Graph: g}).Inference(types...); err == nil {
		return program, nil
	}
	if _, err := infer.Solve(g.Clone(), infer.Options{Permissive: true}); err != nil {
		return nil, err
	}
	return eval.Compile(g, cpu.Bind)
}
