package ir

import "slices"

// ClassRelay exists in every job. It runs no partition and is never sampled.
const ClassRelay = "relay"

// Role is a contract that components fulfil.
type Role string

// The roles.
const (
	RoleBackend      Role = "backend"
	RoleModel        Role = "model"
	RoleAggregator   Role = "aggregator"
	RoleDataSource   Role = "data_source"
	RoleCodec        Role = "codec"
	RoleIndex        Role = "index"
	RolePeerSelector Role = "peer_selector"
	RoleProtocol     Role = "protocol"
)

// Domain is that of the role's ops.
func (r Role) Domain() string { return DomainRole + string(r) }

// Signature is what a program asks of a job, and what it declares about itself.
type Signature struct {
	Name       string      `json:"name"`
	Parameters []Parameter `json:"parameters"`
	// Slots are ordered so that each follows those that it needs.
	Slots []Slot `json:"slots"`
}

// Slot is a placeholder for a component. The job's table of that name binds it.
type Slot struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Use is the component for a job that names none; if empty, the role's default.
	Use string `json:"use,omitempty"`
	// Class is the class that a peer selector chooses from; if empty, the node's own.
	Class string `json:"class,omitempty"`
	// Needs names the slots that this one depends on, by purpose. A data source needs the models
	// that take its "input" and its "target"; an index needs its "data".
	Needs map[string]string `json:"needs,omitempty"`
	// Result marks what the job is run for. Export writes the first result that a class has.
	Result bool `json:"result,omitempty"`
	// Contributors, for an aggregator, names the parameter that gives the fewest contributions
	// that an Aggregate can have.
	Contributors string `json:"contributors,omitempty"`
}

// ParameterKind is the type of a parameter.
type ParameterKind string

// The kinds of parameter, whose values are int64, float64, bool and time.Duration.
const (
	ParameterInt      ParameterKind = "int"
	ParameterFloat    ParameterKind = "float"
	ParameterBool     ParameterKind = "bool"
	ParameterDuration ParameterKind = "duration"
)

// Parameter is a setting of a program, which the job's [params] may change.
type Parameter struct {
	Name string        `json:"name"`
	Kind ParameterKind `json:"kind"`
	Doc  string        `json:"doc,omitempty"`
	// Default, Min and Max are numbers for every kind: 0 or 1 for a bool, seconds for a duration.
	// A Max of 0 sets no upper bound.
	Default float64 `json:"default"`
	Min     float64 `json:"min,omitempty"`
	Max     float64 `json:"max,omitempty"`
	// MajorityOf makes the default a majority of the first of these parameters that is not 0.
	MajorityOf []string `json:"majority_of,omitempty"`
	// AtMost names a parameter that bounds this one, unless it is 0.
	AtMost string `json:"at_most,omitempty"`
	// NodesOf names the class whose nodes this parameter counts, so that a launcher that knows
	// their number can set it.
	NodesOf string `json:"nodes_of,omitempty"`
}

// Compiled is a program split among its classes.
type Compiled struct {
	Signature
	// Partitions has one entry for each class; that of the class that starts the program is first.
	Partitions []*Partition
	Edges      []Edge
	// Types has the solved type of each value.
	Types map[string]Type
}

// Partition is the partition of that class, or nil.
func (c *Compiled) Partition(class string) *Partition {
	for _, p := range c.Partitions {
		if p.Class == class {
			return p
		}
	}
	return nil
}

// ReadsRounds reports whether the program acts on how many rounds other members have finished.
func (c *Compiled) ReadsRounds() bool {
	reads := func(n *Node) bool {
		return n.Op == "AwaitRound" || n.Op == "Sample" && len(n.Inputs) > 1 && n.Inputs[1] != ""
	}
	return slices.ContainsFunc(c.Partitions, func(p *Partition) bool { return slices.ContainsFunc(p.Graph.Nodes, reads) })
}

// Partition is what the nodes of one class run.
type Partition struct {
	Class string
	// Slots are those that the class uses, in the signature's order.
	Slots []Slot
	// HoldsData is set if the class reads training data; others read at most test data.
	HoldsData bool
	// SendsData is set if an edge from this class carries data.
	SendsData bool
	// Rounds is the number of rounds that the class runs, or 0.
	Rounds int64
	// Ports are the host inputs.
	Ports []Port
	// Graph is all the ops of the class. Handlers divide them by event; a parent precedes its children.
	Graph    *Graph
	Handlers []*Handler
}

// Port is a host input: values that the host gives to a running program.
type Port struct {
	Name   string
	Fields []PortField
}

// PortField is one value of a host input. It must be given unless it has a default.
type PortField struct {
	Name    string
	Type    Type
	Default Value
}
