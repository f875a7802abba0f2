package job

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bbnode/compiler"
	"bbnode/engine/ops/aggregate"
	"bbnode/engine/ops/codec"
	"bbnode/engine/ops/data"
	"bbnode/engine/ops/index"
	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/programs"
	"bbnode/node/internal/tomlfile"
	"bbnode/peerselect"
)

// builder makes a job of a document. It goes on after a fault for as long as later messages
// would not merely follow from it.
type builder struct {
	doc     *document
	files   fileSource
	options Options

	programFile string // its name in the bundle
}

func (b *builder) build() (*Job, error) {
	registry := role.Registry(slices.Concat(model.Components(), data.Components(), aggregate.Components(),
		codec.Components(), index.Components(), peerselect.Components(), b.options.Components))
	if err := registry.Check(); err != nil {
		return nil, err
	}
	j := &Job{Seed: b.seed()}
	program, signature, err := b.program()
	if err != nil {
		b.doc.failf(keyProgram, "%w", err)
		return nil, b.doc.err()
	}
	b.checkTables(signature)
	j.Params = b.params(signature)
	described := map[string]catalog.Description{}
	for _, slot := range signature.Slots {
		if bound := b.bind(j, slot, registry, described); bound != nil {
			j.Slots = append(j.Slots, bound)
			described[slot.Name] = bound.Spec.Description
		}
	}
	if err := b.doc.err(); err != nil {
		return nil, err
	}
	j.Compiled, err = compiler.Compile(program, compiler.Options{
		Params: j.Params, Slots: described, DumpAfter: b.options.DumpAfter, Dump: b.options.Dump,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.doc.Name, err)
	}
	return j, nil
}

func (b *builder) seed() uint64 {
	value, given := b.doc.Values[keySeed]
	if !given {
		return 1
	}
	seed, ok := value.(int64)
	if !ok || seed < 0 {
		b.doc.failf(keySeed, "seed must be a whole number of 0 or more, not %s", tomlfile.Show(value))
	}
	return uint64(seed)
}

// program reads the recorded program. A stock one is recorded now and read like any other, so
// that every node of a swarm runs the founder's version of it.
func (b *builder) program() (*ir.Model, ir.Signature, error) {
	stock := programs.Names()
	name, _ := b.doc.Values[keyProgram].(string)
	if name == "" {
		return nil, ir.Signature{}, fmt.Errorf(`the job names no program; begin it with program = "NAME", one of %s, or a recorded program's file`,
			strings.Join(stock, ", "))
	}
	if local, ok := b.files.(*localFiles); ok && slices.Contains(stock, name) {
		recorded, err := programs.Build(name)
		if err == nil {
			local.read[programName], err = ir.Encode(recorded)
		}
		if err != nil {
			return nil, ir.Signature{}, fmt.Errorf("recording the program %s: %w", name, err)
		}
		b.programFile = programName
	} else {
		b.programFile = b.files.adopt(keyProgram, name)
	}
	data, err := b.files.readFile(b.programFile)
	if errors.Is(err, fs.ErrNotExist) && path.Ext(name) == "" {
		err = fmt.Errorf("no program is named %q%s", name, hint(name, stock, "give a recorded program's file, or one of"))
	}
	if err != nil {
		return nil, ir.Signature{}, err
	}
	var signature ir.Signature
	program, err := ir.Decode(data, nil)
	if err == nil {
		signature, err = ir.SignatureOf(program)
	}
	if err != nil {
		return nil, signature, fmt.Errorf("the program %s: %w", name, err)
	}
	return program, signature, nil
}

func (b *builder) checkTables(signature ir.Signature) {
	valid := []string{keyProgram, keySeed, keyParams}
	for _, slot := range signature.Slots {
		valid = append(valid, slot.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(b.doc.Values)) {
		switch _, isTable := b.doc.Values[key].(map[string]any); {
		case slices.Contains(valid, key):
		case isTable:
			b.doc.failf(key, "the program %s has no slot %q%s", signature.Name, key, hint(key, valid[2:], "its tables are"))
		case slices.ContainsFunc(signature.Parameters, func(p ir.Parameter) bool { return p.Name == key }):
			b.doc.failf(key, "%s is a parameter; move it below [params]", key)
		default:
			b.doc.failf(key, "a job has no key %q%s", key, hint(key, valid[:2], "above its first table it takes"))
		}
	}
}

// params is nil if a parameter is wrong.
func (b *builder) params(signature ir.Signature) map[string]any {
	given := b.doc.table(keyParams)
	if b.options.Adjust != nil {
		fixed := map[string]bool{}
		for name := range given {
			_, fixed[name] = b.doc.overrides[keyParams+"."+name]
		}
		b.options.Adjust(signature, given, fixed)
	}
	params, err := signature.Resolve(given)
	if err == nil {
		return params
	}
	for _, err := range each(err) {
		key := keyParams
		if wrong, ok := errors.AsType[*ir.ParameterError](err); ok {
			key += "." + wrong.Name
		}
		b.doc.failf(key, "%w", err)
	}
	return nil
}

// bind is nil if the slot, the parameters or a slot that it needs has a fault.
func (b *builder) bind(j *Job, slot ir.Slot, registry role.Registry, described map[string]catalog.Description) *Slot {
	faults := len(b.doc.faults)
	table := b.doc.table(slot.Name)
	component, err := pick(registry, slot, table)
	if err != nil {
		b.doc.failf(slot.Name+"."+keyUse, "[%s]: %w", slot.Name, err)
		return nil
	}
	bound := &Slot{Slot: slot, Component: component.Name}
	if component.Settings != nil {
		bound.Settings = component.Settings()
	}
	fields := settingsOf(bound.Settings)
	fields.decode(b.doc, slot.Name, component.Name, table)
	fields.adoptFiles(b.doc, slot.Name, b.files)

	needs := map[string]catalog.Description{}
	for purpose, name := range slot.Needs {
		if description, ok := described[name]; ok {
			needs[purpose] = description
		}
	}
	if len(b.doc.faults) > faults || len(needs) < len(slot.Needs) || j.Params == nil {
		return nil
	}
	bound.Spec, err = component.Describe(role.Binding{
		Slot: slot, Settings: bound.Settings, Params: j.Params, Needs: needs, Seed: j.Seed,
		ReadFile: func(name role.File) ([]byte, error) { return b.files.readFile(string(name)) },
	})
	if err != nil {
		b.blame(slot.Name, err)
		return nil
	}
	bound.Spec.Role = slot.Role
	return bound
}

func pick(registry role.Registry, slot ir.Slot, table map[string]any) (role.Component, error) {
	value, given := table[keyUse]
	if !given {
		return registry.Find(slot.Role, slot.Use)
	}
	name, ok := value.(string)
	if !ok {
		return role.Component{}, fmt.Errorf("use must be a component's name in quotes, not %s", tomlfile.Show(value))
	}
	return registry.Find(slot.Role, name)
}

// blame records a component's errors at the keys that they name.
func (b *builder) blame(slot string, err error) {
	for _, err := range each(err) {
		key := slot
		if wrong, ok := errors.AsType[*role.SettingError](err); ok {
			key, err = slot+"."+wrong.Key, wrong.Err
		}
		b.doc.failf(key, "%s: %s", key, b.files.localize(err.Error()))
	}
}

// manifest is the job file with every default written out, and its keys in order.
func (b *builder) manifest(j *Job) ([]byte, error) {
	params := map[string]any{}
	for name, value := range j.Params {
		params[name] = plain(value)
	}
	values := map[string]any{keyProgram: b.programFile, keySeed: j.Seed, keyParams: params}
	for _, slot := range j.Slots {
		values[slot.Name] = settingsOf(slot.Settings).resolved(slot.Component)
	}
	return toml.Marshal(values)
}
