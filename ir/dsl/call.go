package dsl

import (
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/ir/suggest"
)

// Input declares an input port of any type. The program's own are host inputs.
func (g *Graph) Input(name string) Value { return g.TypedInput(name, ir.Type{}) }

// TypedInput declares an input port that takes only values of type t.
func (g *Graph) TypedInput(name string, t ir.Type) Value {
	v := Value{g, ir.InputPrefix + name}
	if portIndex(g.function.Inputs, v.name) >= 0 {
		g.fail("the input %q is declared twice; use the value that the first gave", name)
	}
	g.function.Meta[ir.MetaPosition+"."+v.name] = position()
	g.function.Inputs = append(g.function.Inputs, ir.ValueInfo{Name: v.name, Type: t})
	return v
}

// Output declares an output port. The program's own go to the host.
func (g *Graph) Output(name string, v Value) {
	switch {
	case v == Value{}:
		g.fail("nothing produced the output %q; give it the value of an op", name)
	case portIndex(g.function.Outputs, ir.OutputPrefix+name) >= 0:
		g.fail("the output %q is declared twice; join its values with Any", name)
	case g.into != g.function:
		g.fail("the output %q is declared inside If or Loop; return its value from there", name)
	default:
		g.Op("", "Identity", nil, 1, v)
		g.into.Nodes[len(g.into.Nodes)-1].Outputs[0] = ir.OutputPrefix + name
		g.function.Meta[ir.MetaPosition+"."+ir.OutputPrefix+name] = position()
		g.function.Outputs = append(g.function.Outputs, ir.ValueInfo{Name: ir.OutputPrefix + name})
	}
}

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
	if g.function.Meta[ir.MetaPhase] != ir.PhaseBootstrap {
		g.fail("the bootstrap of %s is called from a body; call it from a Bootstrap method", m.Name())
	}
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
		if i := portIndex(function.Inputs, ir.InputPrefix+arg.name); i >= 0 {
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
		if i := portIndex(c.function.Outputs, ir.OutputPrefix+name); i >= 0 {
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
