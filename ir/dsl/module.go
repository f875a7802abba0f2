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
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/ir/suggest"
)

// Module is an algorithm, or a part of one. Its slots are its fields.
type Module interface {
	Name() string
	Body(g *Graph)
}

// Bootstrapper is a module with local work to do once, before any body op and not on a resume.
// Each class runs the part of it that concerns the slots and cells that its body uses.
type Bootstrapper interface {
	Module
	Bootstrap(g *Graph)
}

// Build records a module and those that it calls.
func Build(m Module) (*ir.Model, error) {
	b := &builder{recorded: map[string]recording{}, signature: ir.Signature{Name: m.Name()}}
	b.record(m, ir.PhaseBody, nil)
	if _, ok := m.(Bootstrapper); ok {
		b.record(m, ir.PhaseBootstrap, nil)
	}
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
	recorded  map[string]recording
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
	}
	g := &Graph{builder: b, function: function, into: function, madeIn: map[string]*scope{}}
	b.open = append(b.open, name)
	if phase == ir.PhaseBootstrap {
		m.(Bootstrapper).Bootstrap(g)
	} else if m.Body(g); len(function.Nodes) == 0 {
		b.errs = append(b.errs, fmt.Errorf("module %s: its body records nothing", name))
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

// Input declares an input port of any type. The program's own are host inputs.
func (g *Graph) Input(name string) Value { return g.TypedInput(name, ir.Type{}) }

// TypedInput declares an input port that takes only values of type t.
func (g *Graph) TypedInput(name string, t ir.Type) Value {
	v := Value{g, inputPrefix + name}
	if portIndex(g.function.Inputs, v.name) >= 0 {
		g.fail("the input %q is declared twice", name)
	}
	g.function.Inputs = append(g.function.Inputs, ir.ValueInfo{Name: v.name, Type: t})
	return v
}

// Output declares an output port. The program's own go to the host.
func (g *Graph) Output(name string, v Value) {
	switch {
	case v == Value{}:
		g.fail("nothing produced the output %q", name)
	case portIndex(g.function.Outputs, outputPrefix+name) >= 0:
		g.fail("the output %q is declared twice; join its values with Any", name)
	case g.into != g.function:
		g.fail("the output %q is declared inside If or Loop; return its value from there", name)
	default:
		g.Op("", "Identity", nil, 1, v)
		g.into.Nodes[len(g.into.Nodes)-1].Outputs[0] = outputPrefix + name
		g.function.Outputs = append(g.function.Outputs, ir.ValueInfo{Name: outputPrefix + name})
	}
}

// A port's value is named for its direction too, so that an input and an output may share a name.
const (
	inputPrefix  = "in."
	outputPrefix = "out."
)

// Arg binds an input port of a call.
type Arg struct {
	name  string
	value Value
}

// With binds the input of that name.
func With(name string, v Value) Arg { return Arg{name, v} }

// Called is the outputs of a call.
type Called struct {
	graph    *Graph
	function *ir.Graph
	outputs  []Value
}

// Call records m's body here. It is inlined: each op in it runs as soon as its own inputs are ready.
func (g *Graph) Call(m Module, args ...Arg) Called { return g.call(m, ir.PhaseBody, args) }

// CallBootstrap records a child's bootstrap within its parent's.
func (g *Graph) CallBootstrap(m Bootstrapper, args ...Arg) Called {
	return g.call(m, ir.PhaseBootstrap, args)
}

func (g *Graph) call(m Module, phase string, args []Arg) Called {
	function := g.builder.record(m, phase, g)
	if function == nil || len(function.Nodes) == 0 {
		return Called{graph: g}
	}
	n := &ir.Node{Domain: ir.DomainModule, Op: function.Name, After: g.awaited(nil), Meta: map[string]string{}}
	inputs := make([]Value, len(function.Inputs))
	for _, arg := range args {
		if i := portIndex(function.Inputs, inputPrefix+arg.name); i >= 0 {
			inputs[i] = arg.value
		} else {
			g.fail("%s has no input %q%s", function.Name, arg.name, portHint(arg.name, function.Inputs))
		}
	}
	var scoped []string
	for i, v := range inputs {
		if v == (Value{}) {
			g.fail("the input %q of %s is not bound; pass it with dsl.With", portName(function.Inputs[i]), function.Name)
		} else if len(g.scopes) > 0 && g.within(v.name, g.scopes[len(g.scopes)-1]) {
			scoped = append(scoped, strconv.Itoa(i))
		}
	}
	if scoped != nil {
		n.Meta[ir.MetaScoped] = strings.Join(scoped, ",")
	}
	return Called{g, function, g.record(n, len(function.Outputs), inputs)}
}

// Output is the call's output of that name.
func (c Called) Output(name string) Value {
	if c.function != nil {
		if i := portIndex(c.function.Outputs, outputPrefix+name); i >= 0 {
			return c.outputs[i]
		}
		c.graph.fail("nothing in %s produces the output %q%s", c.function.Name, name, portHint(name, c.function.Outputs))
	}
	return c.graph.fresh() // lets the recording go on without further errors
}

func portIndex(ports []ir.ValueInfo, name string) int {
	return slices.IndexFunc(ports, func(port ir.ValueInfo) bool { return port.Name == name })
}

func portName(port ir.ValueInfo) string {
	_, name, _ := strings.Cut(port.Name, ".")
	return name
}

func portHint(name string, ports []ir.ValueInfo) string {
	names := make([]string, len(ports))
	for i, port := range ports {
		names[i] = portName(port)
	}
	return suggest.Hint(name, names)
}
