package ir

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// ClassRelay exists in every job. It runs no partition and is never sampled.
const ClassRelay = "relay"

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
		selector := RolePeerSelector.Domain()
		return n.Is(selector, "AwaitRound") || n.Is(selector, "Sample") && len(n.Inputs) > 1 && n.Inputs[1] != ""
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

// EdgeHash covers all that two nodes must agree on to understand each other's fills.
func (c *Compiled) EdgeHash() [32]byte {
	var text strings.Builder
	for _, edge := range c.Edges {
		fmt.Fprintln(&text, edge)
	}
	return sha256.Sum256([]byte(text.String()))
}

// String is the stable text form of the whole compiled program.
func (c *Compiled) String() string {
	var text strings.Builder
	for _, p := range c.Partitions {
		fmt.Fprintf(&text, "class %s\n", p.Class)
		for i, h := range p.Handlers {
			fmt.Fprintf(&text, "handler %d: %s", i, h.Name)
			if h.Parent >= 0 {
				fmt.Fprintf(&text, ", after %d", h.Parent)
			}
			if len(h.Locks) > 0 {
				fmt.Fprintf(&text, ", takes %s", strings.Join(h.Locks, ", "))
			}
			fmt.Fprintf(&text, "\n%v\n", h.Graph)
		}
	}
	for _, edge := range c.Edges {
		fmt.Fprintln(&text, edge)
	}
	return text.String()
}
