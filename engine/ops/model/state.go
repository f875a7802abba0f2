package model

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"bbnode/engine/ops/model/internal/torch"
	"bbnode/ir"
	"bbnode/ir/tensor/safetensors"
)

// State implements role.Instance. It is the parameters and the optimizer's state, in a bundle.
func (m *instance) State() ir.Value { return ir.Bundle{m.snapshot(), m.optimizer.State()} }

// Restore implements role.Instance.
func (m *instance) Restore(state ir.Value) error {
	params, optimizer, err := m.open(state)
	if err != nil {
		return err
	}
	m.replace(params)
	m.optimizer.Restore(optimizer)
	return nil
}

// open takes a state apart. A parameter that it lacks was frozen then, and so has its first value.
func (t *trainee) open(state ir.Value) (params, optimizer ir.Params, err error) {
	params = slices.Clone(t.net.Variables)
	if state == nil {
		return params, nil, nil
	}
	var saved ir.Params
	if parts, _ := state.(ir.Bundle); len(parts) == 2 {
		saved, _ = parts[0].(ir.Params)
		optimizer, _ = parts[1].(ir.Params)
	}
	if optimizer == nil {
		return nil, nil, errors.New("the saved state is not a model's")
	}
	places := map[string]int{}
	for i, p := range params {
		places[p.Name] = i
	}
	for _, p := range saved {
		i, ok := places[p.Name]
		if !ok {
			return nil, nil, fmt.Errorf("the saved model has trained %q, which this job does not train; export the model, and start a new swarm with it as `weights`", p.Name)
		}
		if err := sameType(p, params[i]); err != nil {
			return nil, nil, fmt.Errorf("the saved model is of another network: %w", err)
		}
		params[i].Tensor = p.Tensor
	}
	return params, optimizer, nil
}

func (t *trainee) weights(state ir.Value) (ir.Params, error) {
	params, _, err := t.open(state)
	return params, err
}

func (t *trainee) export(w io.Writer, state ir.Value, format string) error {
	params, err := t.weights(state)
	if err != nil {
		return err
	}
	g, current := *t.graph, byName(params)
	g.Initializers = slices.Clone(g.Initializers)
	size := 0
	for i := range g.Initializers {
		init := &g.Initializers[i]
		if trained := current[init.Name]; trained != nil {
			init.Tensor = trained
		}
		size += len(init.Tensor.Bytes())
	}
	switch {
	case format == "safetensors":
		return safetensors.Write(w, t.stateDict(&g))
	case format != "onnx":
		return fmt.Errorf("a model is exported as onnx or safetensors, not as %q", format)
	case size > maxExport:
		return fmt.Errorf("the weights take %d MiB, more than an ONNX file holds; export them as safetensors", size>>20)
	}
	g.Inputs = []ir.ValueInfo{{Name: g.Inputs[0].Name, Type: t.input}}
	g.Outputs = []ir.ValueInfo{{Name: g.Outputs[0].Name, Type: t.output}}
	m := *t.source.model
	m.Graph = &g
	data, err := ir.Encode(&m)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func (t *trainee) stateDict(g *ir.Graph) ir.Params {
	stored, params := inUnits(g)
	for _, init := range stored {
		if t.source.module.Kinds[init.Name] != torch.Literal {
			params = append(params, ir.Param{Name: init.Name, Tensor: init.Tensor})
		}
	}
	return params
}
