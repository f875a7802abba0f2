// Package dsl records a distributed algorithm, written as a Go [Module], as one ONNX program.
//
// Nothing runs while a module is recorded. Each method of [Graph] and of the slot types ([Model],
// [Aggregator], ...) adds an op and returns its outputs as Values. The compiler then works out on
// which class of node, and upon which event, each op runs; ops on one slot run in recorded order.
package dsl

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"bbnode/ir"
)

// Module is an algorithm, or a part of one. Its slots are its fields.
type Module interface {
	Name() string
	Body(g *Graph)
}

// Bootstrapper is a module with local work to do once, before any body op and not on a resume.
// Each class runs the part of it that concerns the slots and cells that its body uses. A child's
// bootstrap runs where [Graph.CallBootstrap] puts it, and else before its parent's.
type Bootstrapper interface {
	Module
	Bootstrap(g *Graph)
}

// Func makes a module of a function.
func Func(name string, body func(g *Graph)) Module { return &funcModule{name, body} }

type funcModule struct {
	name string
	body func(*Graph)
}

func (m *funcModule) Name() string  { return m.name }
func (m *funcModule) Body(g *Graph) { m.body(g) }

// Build records a module and those that it calls.
func Build(m Module) (*ir.Model, error) {
	b := &builder{recorded: map[string]recording{}, signature: ir.Signature{Name: m.Name()}}
	b.record(m, ir.PhaseBody, nil)
	b.record(m, ir.PhaseBootstrap, nil)
	b.orderSlots()
	signature, err := json.Marshal(b.signature)
	if err := errors.Join(append(b.errs, err)...); err != nil {
		return nil, err
	}
	return &ir.Model{
		Graph:     &ir.Graph{Name: m.Name()},
		Functions: slices.DeleteFunc(b.functions, func(f *ir.Graph) bool { return len(f.Nodes) == 0 }),
		Producer:  "bbnode",
		Meta:      map[string]string{ir.MetaSignature: string(signature)},
	}, nil
}

// WriteFile builds a module into a file that a job's `program` can name.
func WriteFile(name string, m Module) error {
	program, err := Build(m)
	if err != nil {
		return err
	}
	data, err := ir.Encode(program)
	if err != nil {
		return err
	}
	return os.WriteFile(name, data, 0o644)
}

type builder struct {
	functions []*ir.Graph
	// children are the called modules that have a bootstrap, each before those that it calls.
	children []Bootstrapper
	recorded map[string]recording
	// open names the functions that are being recorded, the outermost first.
	open      []string
	signature ir.Signature
	errs      []error
}

type recording struct {
	module   Module
	function *ir.Graph
}

// record gives the function for one phase of m, or nil if there can be none. The caller is nil for
// the program itself.
func (b *builder) record(m Module, phase string, caller *Graph) *ir.Graph {
	name := m.Name()
	if phase == ir.PhaseBootstrap {
		name += ir.BootstrapSuffix
	}
	if slices.Contains(b.open, name) {
		caller.fail("%s calls itself (%s); use Repeat or Loop", name, strings.Join(append(b.open, name), " > "))
		return nil
	}
	earlier, seen := b.recorded[name]
	if seen && reflect.DeepEqual(earlier.module, m) {
		return earlier.function
	}

	function := &ir.Graph{Name: name, Domain: ir.DomainModule, Meta: map[string]string{ir.MetaPhase: phase}}
	if !seen {
		b.recorded[name] = recording{m, function}
		b.functions = append(b.functions, function)
		if child, ok := m.(Bootstrapper); ok && phase == ir.PhaseBody && caller != nil {
			b.children = append(b.children, child)
		}
	}
	g := &Graph{builder: b, function: function, into: function, madeIn: map[string]*scope{}, enclosed: map[string]bool{}}
	b.open = append(b.open, name)
	if phase == ir.PhaseBootstrap {
		g.bootstrap(m, caller == nil)
	} else if m.Body(g); len(function.Nodes) == 0 {
		b.errs = append(b.errs, fmt.Errorf("module %s: its body records nothing; give it an op, or leave the module out", name))
	}
	b.open = b.open[:len(b.open)-1]

	if caller != nil && len(function.Nodes) > 0 && len(function.Outputs) == 0 {
		g.Output("called", g.Int(0)) // ONNX has no node without inputs and outputs
	}
	if seen && function.String() != earlier.function.String() {
		caller.fail("two different modules are named %s; give each a Name of its own", name)
	}
	return function
}

// bootstrap records that of m, if it has one. The program's own also gets, at its beginning, those
// of the children that no bootstrap has called.
func (g *Graph) bootstrap(m Module, program bool) {
	if own, ok := m.(Bootstrapper); ok {
		own.Bootstrap(g)
	}
	if !program {
		return
	}
	for i := 0; i < len(g.builder.children); i++ { //nolint:intrange // a bootstrap may call further children
		child := g.builder.children[i]
		if _, called := g.builder.recorded[child.Name()+ir.BootstrapSuffix]; !called {
			later := g.function.Nodes
			g.function.Nodes = nil
			g.CallBootstrap(child)
			g.function.Nodes = append(g.function.Nodes, later...)
		}
	}
}
