package toy

import (
	"context"
	"fmt"

	"bbnode/compiler"
	"bbnode/engine/ops/aggregate"
	"bbnode/engine/ops/codec"
	"bbnode/engine/ops/index"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/peerselect"
)

// Site is what one node starts with.
type Site struct {
	Model Model
	Data  Data
	// Wrap, if set, may replace each component that is opened.
	Wrap func(slot string, instance role.Instance) role.Instance
}

// Job is a program that is compiled for toy components.
type Job struct {
	*ir.Compiled
	Options compiler.Options
	specs   map[string]*role.Spec
}

// Bind describes the default component for each slot of a program, or one of extra that it names.
func Bind(program *ir.Model, params map[string]any, extra ...role.Component) (*Job, error) {
	signature, err := ir.SignatureOf(program)
	if err != nil {
		return nil, err
	}
	rows, labels := ir.TensorType(tensor.F32, ir.Dims(-1, 1)), ir.TensorType(tensor.I64, ir.Dims(-1))
	types := map[string]ir.Type{
		"input": rows, "output": rows, "batch": rows, "target": labels, "labels": labels,
		"params": ir.TypeOf(weight(0)), "metrics": ir.TypeOf(loss(0)), "means": ir.TypeOf(loss(0)),
	}
	j := &Job{Options: compiler.Options{Params: params, Slots: map[string]catalog.Description{}}, specs: map[string]*role.Spec{}}
	for _, slot := range signature.Slots {
		j.specs[slot.Name] = &role.Spec{Description: catalog.Description{Role: slot.Role, Types: types}}
		if slot.Role != ir.RoleModel && slot.Role != ir.RoleDataSource {
			if j.specs[slot.Name], err = j.describe(slot, extra); err != nil {
				return nil, err
			}
		}
		j.Options.Slots[slot.Name] = j.specs[slot.Name].Description
	}
	return j, nil
}

func (j *Job) describe(slot ir.Slot, extra []role.Component) (*role.Spec, error) {
	var registry role.Registry
	for _, components := range [][]role.Component{aggregate.Components(), codec.Components(), index.Components(), peerselect.Components(), extra} {
		registry = append(registry, components...)
	}
	component, err := registry.Find(slot.Role, slot.Use)
	if err != nil {
		return nil, err
	}
	binding := role.Binding{Slot: slot, Params: j.Options.Params, Needs: map[string]catalog.Description{}}
	for purpose, name := range slot.Needs {
		binding.Needs[purpose] = j.Options.Slots[name]
	}
	if component.Settings != nil {
		binding.Settings = component.Settings()
	}
	return component.Describe(binding)
}

// Compile binds and compiles a program.
func Compile(program *ir.Model, params map[string]any, extra ...role.Component) (*Job, error) {
	j, err := Bind(program, params, extra...)
	if err == nil {
		j.Compiled, err = compiler.Compile(program, j.Options)
	}
	return j, err
}

// Opener opens the slots of a class.
func (j *Job) Opener(class string, site Site) sim.Opener {
	return func() (map[string]role.Instance, error) {
		slots := map[string]role.Instance{}
		for _, slot := range j.Partition(class).Slots {
			model, data := site.Model, site.Data
			var instance role.Instance = &model
			if slot.Role == ir.RoleDataSource {
				instance = &data
			} else if slot.Role != ir.RoleModel {
				var err error
				if instance, err = j.specs[slot.Name].Open(context.Background(), role.Site{Threads: 1}); err != nil {
					return nil, fmt.Errorf("opening %s: %w", slot.Name, err)
				}
			}
			if slots[slot.Name] = instance; site.Wrap != nil {
				slots[slot.Name] = site.Wrap(slot.Name, instance)
			}
		}
		return slots, nil
	}
}
