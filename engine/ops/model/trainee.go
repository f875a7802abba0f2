package model

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/ops/model/internal/loss"
	"bbnode/engine/ops/model/internal/plan"
	"bbnode/engine/ops/model/internal/torch"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
)

// trainee is a network with a job's settings: all that the instances of one slot have in common.
type trainee struct {
	*batched
	settings *Settings
	rounds   int64
	source   *Network
	loss     loss.Loss
	// net's variables are the parameters that are not frozen, with their first values.
	net plan.Network
	// frozen and constant are the other tensors of the module.
	frozen, constant ir.Params
}

func newTrainee(b role.Binding) (_ *trainee, err error) {
	s := b.Settings.(*Settings)
	t := &trainee{settings: s}
	t.rounds, _ = b.Params["rounds"].(int64)
	if err := s.check(t.rounds); err != nil {
		return nil, err
	}
	if t.source, err = Load(s.File, b.ReadFile); err != nil {
		return nil, setting.Blame("file", "%w", err)
	}
	if err := t.checkExport(); err != nil {
		return nil, setting.Blame("file", "%s: %w", s.File, err)
	}
	var further map[string]*tensor.Tensor
	if s.Weights != "" {
		if further, err = t.loadWeights(b.ReadFile); err != nil {
			return nil, setting.Blame("weights", "%s: %w", s.Weights, err)
		}
	}
	if t.batched, err = t.source.batched(); err != nil {
		return nil, setting.Blame("file", "%w", err)
	}
	if t.loss, err = t.batched.loss(s); err != nil {
		return nil, err
	}
	if err := t.applyUnits(further); err != nil {
		return nil, err
	}
	t.net = plan.Network{Graph: t.graph, NoDropout: s.WithoutDropout}
	if err := t.sortTensors(); err != nil {
		return nil, err
	}
	if err := t.checkGradients(); err != nil {
		return nil, setting.Blame("file", "%s: %w", s.File, err)
	}
	return t, nil
}

func (t *trainee) checkExport() error {
	switch m := t.source.module; {
	case m.Lost != nil:
		return fmt.Errorf("%w, so the network would not train as in PyTorch. Export it with %s", m.Lost, torch.ExportLine)
	case m.LostDropout != "" && !t.settings.WithoutDropout:
		return fmt.Errorf("the exporter dropped a Dropout %s. Set without_dropout = true to train without it, or export the network with %s",
			m.LostDropout, torch.ExportLine)
	}
	return nil
}

// loadWeights replaces the module's tensors by those of the job's weights file, and gives the file's others.
func (t *trainee) loadWeights(read func(role.File) ([]byte, error)) (further map[string]*tensor.Tensor, _ error) {
	data, err := read(t.settings.Weights)
	if err != nil {
		return nil, err
	}
	params, err := safetensors.Read(data)
	if err != nil {
		return nil, err
	}
	given := byName(params)
	var missing []string
	stored := t.source.model.Graph.Initializers
	for i, init := range stored {
		w, kind := given[init.Name], t.source.module.Kinds[init.Name]
		delete(given, init.Name)
		switch {
		case kind == torch.Literal || w == nil && kind == torch.Buffer:
		case w == nil:
			missing = append(missing, init.Name)
		case !slices.Equal(w.Shape(), init.Tensor.Shape()):
			return nil, fmt.Errorf("%q has the shape %v, but the network's has %v", init.Name, w.Shape(), init.Tensor.Shape())
		default:
			if stored[i].Tensor = w.Cast(init.Tensor.DType()); kind != torch.Buffer && !finite(stored[i].Tensor) {
				return nil, fmt.Errorf("%q holds NaN or infinity", init.Name)
			}
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("it lacks %s%s; save the whole state_dict of the module that was exported",
			listed(missing), suggest.Hint(missing[0], namesOf(params)))
	}
	return given, nil
}

// sortTensors decides what is trained, a statistic, frozen or constant.
func (t *trainee) sortTensors() error {
	var all ir.Params
	for _, init := range t.graph.Initializers {
		if t.source.module.Kinds[init.Name] != torch.Literal {
			all = append(all, ir.Param{Name: init.Name, Tensor: init.Tensor})
		}
	}
	freeze, err := matching("freeze", t.settings.Freeze, namesOf(all))
	if err != nil {
		return err
	}
	train, err := matching("train", t.settings.Train, namesOf(all))
	if err != nil {
		return err
	}
	for _, p := range all {
		kind := t.source.module.Kinds[p.Name]
		switch {
		case kind == torch.Buffer && (!slices.Contains(t.settings.Train, p.Name) || !p.Tensor.DType().IsFloat()):
			t.constant = append(t.constant, p)
		case freeze[p.Name] && !train[p.Name]:
			t.frozen = append(t.frozen, p)
		case p.Tensor.DType() != tensor.F32:
			return setting.Blame("file", "%s: %q is %v, but only f32 is trained; export net.float()", t.settings.File, p.Name, p.Tensor.DType())
		default:
			if kind == torch.Statistic {
				p.Use = ir.Statistic
			}
			t.net.Variables = append(t.net.Variables, p)
		}
	}
	return nil
}

// matching gives the names that a pattern matches, as a whole or as one of the modules they lie in.
func matching(key string, patterns, names []string) (map[string]bool, error) {
	matched := map[string]bool{}
	for _, pattern := range patterns {
		found := false
		for _, name := range names {
			flat := strings.NewReplacer("/", ".") // so that * matches across either
			whole, err := path.Match(flat.Replace(pattern), flat.Replace(name))
			if err != nil {
				return nil, setting.Blame(key, "%q: %w", pattern, err)
			}
			if within, _ := path.Match(flat.Replace(pattern)+".*", flat.Replace(name)); whole || within {
				matched[name], found = true, true
			}
		}
		if !found {
			return nil, setting.Blame(key, "%q matches no tensor%s; the network has %s", pattern, suggest.Hint(pattern, names), listed(names))
		}
	}
	return matched, nil
}

// checkGradients makes constants of the parameters that get no gradient, as PyTorch's optimizers
// leave those alone.
func (t *trainee) checkGradients() error {
	if t.output.Elem != tensor.F32 {
		return fmt.Errorf("the network gives %v, but only f32 is trained; export net.float()", t.output)
	}
	unreached, err := t.net.Unreached(t.sample)
	if err != nil {
		return err
	}
	t.net.Variables = slices.DeleteFunc(t.net.Variables, func(p ir.Param) bool {
		if !slices.Contains(unreached, p.Name) {
			return false
		}
		t.constant = append(t.constant, p)
		return true
	})
	return nil
}

func (t *trainee) description() catalog.Description {
	d := t.describe(t.loss)
	d.Types["params"] = ir.TypeOf(t.net.Variables)
	note := func(what string, params ir.Params) {
		size, entries := 0, make([]string, len(params))
		for i, p := range params {
			size, entries[i] = size+p.Tensor.Len(), p.Name+ir.ShapeString(ir.Dims(p.Tensor.Shape()...))
		}
		if len(params) > 0 {
			d.Notes = append(d.Notes, fmt.Sprintf("%s (%d numbers): %s", what, size, strings.Join(entries, ", ")))
		}
	}
	if len(t.variables(ir.Trained)) == 0 {
		d.Notes = append(d.Notes, "trained: nothing")
	}
	note("trained", t.variables(ir.Trained))
	note("statistics", t.variables(ir.Statistic))
	note("frozen", t.frozen)
	note("constant", t.constant)
	if guessed := t.source.module.Guessed; len(guessed) > 0 {
		d.Notes = append(d.Notes, "guessed: the file does not tell parameters from buffers; set train or freeze if the above is wrong for "+strings.Join(guessed, ", "))
	}
	if d.Notes = append(d.Notes, "loss: "+t.loss.Name); t.loss.Probabilities {
		d.Notes[len(d.Notes)-1] += fmt.Sprintf(", on the probabilities from the network's own %s", t.head)
	}
	d.Notes = append(d.Notes, t.source.module.Notes...)
	return d
}

func (t *trainee) variables(use ir.Use) ir.Params {
	return slices.DeleteFunc(slices.Clone(t.net.Variables), func(p ir.Param) bool { return p.Use != use })
}

func byName(params ir.Params) map[string]*tensor.Tensor {
	tensors := make(map[string]*tensor.Tensor, len(params))
	for _, p := range params {
		tensors[p.Name] = p.Tensor
	}
	return tensors
}

func namesOf(params ir.Params) []string {
	names := make([]string, len(params))
	for i, p := range params {
		names[i] = p.Name
	}
	return names
}

// listed quotes the first few names.
func listed(names []string) string { return suggest.Few(names, maxListed, strconv.Quote) }
