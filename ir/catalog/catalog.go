// Package catalog declares every op once: its ports, attributes, type and shape relations, and
// whether it touches its slot's state. The DSL, the compiler, the engine and the docs read it.
package catalog

import (
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// Op is the declaration of an op.
type Op struct {
	Domain, Name, Doc string
	// Since is the oldest opset whose form of a standard op is supported.
	Since           int
	Inputs, Outputs []Port
	Attrs           []Attr
	Relations       []Relation
	State           Access
	// Lifts is set if the op also applies to parameters, tensor by tensor.
	Lifts bool
	// Fold, if set, gives the elements of the first output, a small tensor of integers or booleans
	// whose shape is known. It returns nil while it knows too little.
	Fold func(Site) []shape.Term
}

// Port is an input or an output of an op.
type Port struct {
	Name string
	// Type bounds the port's values. An input of the kind trigger takes any value, and ignores it.
	Type ir.Type
	// Elems narrows the element types of the port's tensors.
	Elems Elems
	// Named, on a role's op, takes the type from the bound component's [Description.Types].
	Named string
	// Variadic is for the last port alone, which then stands for all further ones.
	Optional, Variadic bool
	// Event, on an output, names the event that gives the value in a later execution.
	Event ir.Event
	// Kept ports have the one type that the op's slot, cell or loop keeps between executions.
	Kept bool
	// Flow says how the mark of data passes through the port.
	Flow Flow
}

// Flow says how a port treats the mark that data carries.
type Flow uint8

// By default an output is data if an input, or the state of the op's slot, is; and an op that
// writes its slot marks the slot if an input is data.
const (
	FlowThrough Flow = iota
	FlowSource       // an output that is always data
	FlowSummary      // an output that never is: a count or a summary metric
	FlowPassing      // an input that marks the op's outputs, but not its slot
)

// Attr is an attribute of an op.
type Attr struct {
	Name string
	// Default has the attribute's Go type (see [ir.Attrs]), also where the attribute is required.
	Default  any
	Required bool
}

// Access is what an op does with the state of its slot.
type Access uint8

// The kinds of access.
const (
	Pure Access = iota
	Reads
	Writes
)

// RelationKind is one of the relations that the solver knows.
type RelationKind uint8

// The relations.
const (
	SameType        RelationKind = iota // all the ports have one type
	SameElementType                     // all the ports have one element type
	Elementwise                         // the outputs have the shape of the first input
	BroadcastShape                      // the outputs have the broadcast shape of the inputs
	ReduceOver                          // the output has the first input's shape, less the node's axes
	Custom                              // Rule decides
)

// Relation ties the types of some of a node's inputs and outputs together. In and Out are indices
// of the op's ports; that of a variadic port stands for all its values.
type Relation struct {
	Kind    RelationKind
	In, Out []int
	// Rule, for a Custom relation, is run again whenever the type of any of the node's values is
	// refined. It returns nil while it knows too little.
	Rule func(Site) error
}

// Site is a node as a Custom relation sees it. Indices count the node's inputs and outputs; one
// that the node lacks has the type any, and refining it does nothing.
type Site interface {
	Node() *ir.Node
	In(i int) ir.Type
	Out(i int) ir.Type
	// Const is the value of an input, or nil if it is not known before the program runs.
	Const(i int) *tensor.Tensor
	// Terms is what is known of each element of an input that is a small tensor of integers or
	// booleans with a known shape, and nil for any other.
	Terms(i int) []shape.Term
	// RefineIn and RefineOut add to what is known of a value. They fail on a contradiction.
	RefineIn(i int, t ir.Type) error
	RefineOut(i int, t ir.Type) error
}

// Description is all that the compiler knows of a component.
type Description struct {
	Role ir.Role
	// Types has the types of the role's named ports.
	//
	//	model:       "input", "output", "target", "params", "metrics", "means"
	//	data source: "batch", "labels"
	//	aggregator:  "metadata"
	//	index:       "vectors"
	Types map[string]ir.Type
	// Classes is the number of classes that a model tells apart; 0 for a regression.
	Classes int
	// Encoded, for a codec, is the type of the values that encode a value of type t.
	Encoded func(t ir.Type) (ir.Type, error)
	// Learns is set for a codec that cannot encode until it has been trained.
	Learns bool
	// Ops are the component's own ops, in the domain of its role.
	Ops []*Op
	// Notes are lines for people about how the component was understood: what will be trained, say.
	Notes []string
}

type opKey struct{ domain, name string }

var (
	declared []*Op
	byKey    = map[opKey]*Op{}
)

// declare is called while the package is initialised, and never later.
func declare(ops ...*Op) {
	for _, op := range ops {
		declared = append(declared, op)
		byKey[opKey{op.Domain, op.Name}] = op
	}
}

// Lookup is the op of that domain and name, or nil.
func Lookup(domain, name string) *Op { return byKey[opKey{domain, name}] }

// All is every op. The caller must not change it.
func All() []*Op { return declared }

// PortAt is the port that takes a node's i-th input or output, or nil if there is none.
func PortAt(ports []Port, i int) *Port {
	if i < len(ports) {
		return &ports[i]
	}
	if last := len(ports) - 1; last >= 0 && ports[last].Variadic {
		return &ports[last]
	}
	return nil
}
