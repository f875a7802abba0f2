package compiler

import (
	"fmt"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// Dot draws a compiled program for Graphviz: a box for each handler with its role, wire and control
// ops, grouped by class, and an arrow for each wire edge, red where it carries data.
func Dot(c *ir.Compiled) string {
	var dot strings.Builder
	fmt.Fprintf(&dot, "digraph %q {\n\tnode [shape=box]\n", c.Name)
	id := func(class string, handler int) string { return fmt.Sprintf("%s %d", class, handler) }
	sentFrom := map[int64]string{}
	for _, p := range c.Partitions {
		fmt.Fprintf(&dot, "\tsubgraph %q {\n\t\tlabel=%q\n", "cluster "+p.Class, p.Class)
		for i, h := range p.Handlers {
			if len(h.Graph.Nodes) == 0 && h.Recvs == nil {
				continue
			}
			lines := []string{h.Name}
			for _, top := range h.Graph.Nodes {
				top.Walk(func(n *ir.Node) {
					if n.Domain != "" {
						lines = append(lines, strings.TrimSpace(n.Op+" "+catalog.KeptBy(n)))
					}
				})
				for _, edge := range ir.Attr(top, "edges", []int64{}) {
					sentFrom[edge] = id(p.Class, i)
				}
			}
			fmt.Fprintf(&dot, "\t\t%q [label=%q]\n", id(p.Class, i), strings.Join(lines, "\n"))
			if h.Parent >= 0 {
				fmt.Fprintf(&dot, "\t\t%q -> %q [style=dotted]\n", id(p.Class, h.Parent), id(p.Class, i))
			}
		}
		dot.WriteString("\t}\n")
	}
	for _, edge := range c.Edges {
		color := "blue"
		if edge.Data {
			color = "red"
		}
		fmt.Fprintf(&dot, "\t%q -> %q [label=%q, color=%s]\n", sentFrom[int64(edge.ID)], id(edge.To, edge.Handler), edge.Name, color)
	}
	return dot.String() + "}\n"
}
