package catalog

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

//go:generate go run ./internal/opsdoc ../../docs/ops.md

// MaxOpset is the newest opset of the standard ops that is supported.
const MaxOpset = 25

// Elems is a class of element types.
type Elems uint8

// The classes of element types.
const (
	AllElems Elems = iota
	Numbers        // all but bool
	Floats
	Indices // i32 and i64
)

// Has reports whether elem is in the class.
func (e Elems) Has(elem tensor.DType) bool {
	switch e {
	case Numbers:
		return elem != tensor.Bool
	case Floats:
		return elem.IsFloat()
	case Indices:
		return elem == tensor.I32 || elem == tensor.I64
	}
	return true
}

func (e Elems) String() string {
	return [...]string{"any elements", "numbers", "floats", "i32 or i64"}[e]
}

// What follows is the shorthand in which the standard ops are declared.

func tensorPort(name string, elems Elems) Port {
	return Port{Name: name, Type: ir.TensorType(tensor.Undefined, nil), Elems: elems}
}

func tensorPorts(elems Elems, names ...string) []Port {
	ports := make([]Port, len(names))
	for i, name := range names {
		ports[i] = tensorPort(name, elems)
	}
	return ports
}

func elemPort(name string, elem tensor.DType) Port {
	return Port{Name: name, Type: ir.TensorType(elem, nil)}
}

// listPort takes sizes or axes.
func listPort(name string) Port { return elemPort(name, tensor.I64) }

func (p Port) optional() Port { p.Optional = true; return p }
func (p Port) variadic() Port { p.Variadic = true; return p }

func intAttr(name string, value int64) Attr     { return Attr{Name: name, Default: value} }
func switchAttr(name string) Attr               { return intAttr(name, 0) }
func floatAttr(name string, value float32) Attr { return Attr{Name: name, Default: value} }
func stringAttr(name, value string) Attr        { return Attr{Name: name, Default: value} }
func intsAttr(name string) Attr                 { return Attr{Name: name, Default: []int64(nil)} }

func (a Attr) required() Attr { a.Required = true; return a }

var firstPort = []int{0}

// typeOf gives outputs the type of an input.
func typeOf(input int, outputs ...int) Relation {
	return Relation{Kind: SameType, In: []int{input}, Out: outputs}
}

// elemOf gives the first output, and these inputs, one element type.
func elemOf(inputs ...int) Relation {
	return Relation{Kind: SameElementType, In: inputs, Out: firstPort}
}

// shapeOfFirst gives these outputs the shape of the first input.
func shapeOfFirst(outputs ...int) Relation {
	return Relation{Kind: Elementwise, In: firstPort, Out: outputs}
}

// broadcastOf gives the first output the broadcast shape of these inputs.
func broadcastOf(inputs ...int) Relation {
	return Relation{Kind: BroadcastShape, In: inputs, Out: firstPort}
}

// shapeRule is a Custom relation that waits until the ranks of these inputs are known.
func shapeRule(rule func(*operands) error, ranked ...int) Relation {
	return Relation{Kind: Custom, Rule: func(s Site) error {
		for _, i := range ranked {
			if s.In(i).Shape == nil {
				return nil
			}
		}
		return rule(&operands{Site: s})
	}}
}

// oneOf checks a string attribute, whose default is the first of the choices.
func oneOf(attr string, choices ...string) Relation {
	return Relation{Kind: Custom, Rule: func(s Site) error {
		if value := ir.Attr(s.Node(), attr, choices[0]); !slices.Contains(choices, value) {
			return fmt.Errorf("%s is %q, but must be one of %q", attr, value, choices)
		}
		return nil
	}}
}

// operands is a site whose shapes are numbers, as the package shape takes them.
type operands struct {
	Site
	table shape.Table
}

// sizes is the shape of an input, or nil if its rank is unknown.
func (o *operands) sizes(i int) []int { return o.table.Sizes(o.In(i).Shape) }

func (o *operands) rank(i int) int { return len(o.In(i).Shape) }

// give sets the first output's shape, unless the shape comes with an error.
func (o *operands) give(sizes []int, err error) error {
	if err != nil {
		return err
	}
	return o.giveDims(0, o.table.Dims(sizes))
}

func (o *operands) giveDims(output int, dims []ir.Dim) error {
	return o.RefineOut(output, ir.TensorType(tensor.Undefined, dims))
}

// axis is the attribute "axis" as an index into the first input's shape.
func (o *operands) axis(fallback int64) (int, error) {
	return shape.Axis(ir.Attr(o.Node(), "axis", fallback), o.rank(0))
}

// broadcastsTo checks that an input, if its rank is known, broadcasts to sizes without adding to it.
func (o *operands) broadcastsTo(i int, sizes []int) error {
	from := o.sizes(i)
	fits := func(a, b int) bool { return a == 1 || shape.Agree(a, b) }
	if extra := len(sizes) - len(from); extra < 0 || !slices.EqualFunc(from, sizes[extra:], fits) {
		return fmt.Errorf("the shape %s does not broadcast to %s", ir.ShapeString(o.In(i).Shape), ir.ShapeString(o.table.Dims(sizes)))
	}
	return nil
}

// single checks that each of these inputs has one element, as far as that is known.
func (o *operands) single(inputs ...int) error {
	for _, i := range inputs {
		if !shape.Agree(shape.Count(o.sizes(i)), 1) {
			return fmt.Errorf("input %d is %v, but must be a single value", i, o.In(i))
		}
	}
	return nil
}

func hasInput(s Site, i int) bool { return i < len(s.Node().Inputs) && s.Node().Inputs[i] != "" }

// IntList is a list that older opsets have as an attribute and newer ones as an input. It is empty
// if the node has neither, and known is false if only the running program will know it.
func IntList(s Site, attr string, input int) (list []int64, known bool) {
	if list, ok := s.Node().Attrs[attr].([]int64); ok || !hasInput(s, input) {
		return list, true
	}
	if t := s.Const(input); t != nil {
		return tensor.As[int64](t), true
	}
	return nil, s.Terms(input) != nil && len(s.Terms(input)) == 0
}

func unknownSizes(rank int) []int { return slices.Repeat([]int{shape.Unknown}, rank) }
