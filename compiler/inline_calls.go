package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bbnode/ir"
)

// size is what a module comes to once its calls are inlined.
type size struct{ ops, bytes, depth int }

// callChecker finds the wrong calls and the size of each module without inlining any, since a small
// file whose modules each call the next one twice stands for more ops than memory holds.
type callChecker struct {
	*unit
	functions map[string]*ir.Graph
	sizes     map[string]size
	// open names the modules that are being measured, the outermost first.
	open []string
}

func (u *unit) checkCalls(functions map[string]*ir.Graph, roots ...*ir.Graph) {
	c := &callChecker{unit: u, functions: functions, sizes: map[string]size{}}
	var total size
	for _, f := range roots {
		if f != nil {
			total.add(c.measure(f))
		}
	}
	switch {
	case len(u.errs) > 0:
	case total.depth > maxCallDepth:
		u.errs = append(u.errs, errTooDeep)
	case total.ops > maxOps:
		u.errs = append(u.errs, fmt.Errorf("the program has more than %d ops once its calls are inlined; use Loop or Repeat", maxOps))
	case total.bytes > maxInlinedBytes:
		u.errs = append(u.errs, errors.New("the program's names and ports take too much memory once its calls are inlined; use Loop or Repeat"))
	}
}

var errTooDeep = fmt.Errorf("modules are nested more than %d deep; call them one after the other", maxCallDepth)

// add stops just past the limits, so that no sum overflows.
func (s *size) add(part size) {
	s.ops, s.bytes = min(s.ops+part.ops, maxOps+1), min(s.bytes+part.bytes, maxInlinedBytes+1)
	s.depth = max(s.depth, part.depth)
}

func (c *callChecker) measure(f *ir.Graph) size {
	total, known := c.sizes[f.Name]
	if known {
		return total
	}
	c.open = append(c.open, f.Name)
	total = c.measureGraph(f)
	c.open = c.open[:len(c.open)-1]

	total.add(size{bytes: (total.ops + 1) * len(f.Name)}) // each call chain has the name
	total.depth++
	c.sizes[f.Name] = total
	return total
}

func (c *callChecker) measureGraph(g *ir.Graph) (total size) {
	const nameBytes, entryBytes = 24, 48 // beyond a name's own; of a map's entry or a type
	for _, info := range slices.Concat(g.Inputs, g.Outputs, g.Values) {
		total.add(size{bytes: len(info.Name) + entryBytes})
	}
	for _, initializer := range g.Initializers {
		total.add(size{ops: 1, bytes: len(initializer.Name)})
	}
	for _, n := range g.Nodes {
		own := size{ops: 1, bytes: len(n.Op) + entryBytes*(len(n.Attrs)+len(n.Meta))}
		for _, names := range [...][]string{n.Inputs, n.Outputs, n.After} {
			for _, name := range names {
				own.bytes += len(name) + nameBytes
			}
		}
		total.add(own)
		for _, sub := range n.Subgraphs() {
			total.add(c.measureGraph(sub))
		}
		if n.Domain == ir.DomainModule {
			callee := c.measureCall(n)
			total.add(callee)
			total.add(size{bytes: callee.ops * len(n.After) * nameBytes}) // each op may wait for the call's scope
		}
	}
	return total
}

func (c *callChecker) measureCall(n *ir.Node) size {
	blame := func(format string, args ...any) {
		c.blame((&instance{chain: strings.Join(c.open, "/")}).copyOf(n), format, args...)
	}
	switch f := c.functions[n.Op]; {
	case f == nil:
		blame("the program has no such module; record it again with dsl.Build")
	case slices.Contains(c.open, f.Name):
		blame("the module calls itself; use Repeat or Loop")
	case len(c.open) >= maxCallDepth:
		return size{depth: maxCallDepth}
	case len(n.Inputs) != len(f.Inputs) || len(n.Outputs) > len(f.Outputs) || slices.Contains(n.Inputs, ""):
		blame("the module has %d inputs and %d outputs, which the call does not match; record it again with dsl.Build", len(f.Inputs), len(f.Outputs))
	default:
		return c.measure(f)
	}
	return size{}
}
