package ir

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Transport is "trigger_only" for an edge without a payload, else "data".
func (e Edge) Transport() string {
	if e.TriggerOnly {
		return "trigger_only"
	}
	return "data"
}

func (e Edge) String() string {
	return fmt.Sprintf("edge %d: %v %s -> %s, %s %v, group %d, site %d.%d",
		e.ID, e.Kind, e.From, e.To, e.Transport(), e.Type, e.Group, e.Handler, e.Input)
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
