package dsl

import "bbnode/ir"

// Field is one value of a host input.
type Field struct {
	Name string
	Type ir.Type
	// Default is the text of a number, for a scalar that the host may leave out.
	Default string
}

// Port declares a host input of several values on the nodes of a class, which `bbnode invoke`
// feeds. It gives a value for each field, or one trigger if there are no fields. The call returns
// when all that follows from it has ended.
func (g *Graph) Port(class, name string, fields ...Field) []Value {
	names, defaults := make([]string, len(fields)), make([]string, len(fields))
	for i, field := range fields {
		names[i], defaults[i] = field.Name, field.Default
	}
	attrs := ir.Attrs{"port": name, "class": class, "fields": names, "defaults": defaults}
	if len(fields) == 0 {
		fields = []Field{{Type: ir.Type{Kind: ir.KindTrigger}}}
	}
	values := g.Op(ir.DomainSyscall, "HostInput", attrs, len(fields))
	for i, v := range values {
		g.function.Values = append(g.function.Values, ir.ValueInfo{Name: v.name, Type: fields[i].Type})
	}
	return values
}

// Answer gives a value to the host call that is being served; outside one it is an event.
func (g *Graph) Answer(name string, v Value) Value {
	return g.syscall("HostOutput", ir.Attrs{"name": name}, v)
}

// Metric reports a number. For named numbers, such as a model's Report, name is their prefix.
func (g *Graph) Metric(name string, v Value) Value { return g.MeanMetric(name, v, Value{}) }

// MeanMetric reports the mean, by weight, of the values that it is given in one round.
func (g *Graph) MeanMetric(name string, v, weight Value) Value {
	return g.syscall("Metric", ir.Attrs{"name": name}, v, weight)
}

// Emit adds an event to the node's log. The value may be left out.
func (g *Graph) Emit(text string, v Value) Value { return g.syscall("Emit", ir.Attrs{"text": text}, v) }
