package dsl

import "bbnode/ir"

// Cell keeps a value between executions. Each node has its own, which all modules know by its Name.
type Cell struct {
	Name string
	// Transient cells are left out of checkpoints, and so are empty after a resume.
	Transient bool
}

func (c Cell) attrs() ir.Attrs { return ir.Attrs{"cell": c.Name, "transient": flag(c.Transient)} }

// Hold replaces the cell's value.
func (c Cell) Hold(g *Graph, v Value) Value { return g.syscall("Hold", c.attrs(), v) }

// Held is the cell's value. It does not fire while there is none.
func (c Cell) Held(g *Graph) Value { return g.syscall("Held", c.attrs()) }

// Bundle makes one value of several.
func (g *Graph) Bundle(parts ...Value) Value { return g.syscall("Bundle", nil, parts...) }

// Unbundle takes a bundle of so many parts apart.
func (g *Graph) Unbundle(bundle Value, parts int) []Value {
	return g.Op(ir.DomainSyscall, "Unbundle", nil, parts, bundle)
}

// Clock is the time at which the execution began, in seconds on the node's own clock.
func (g *Graph) Clock() Value { return g.syscall("Clock", nil) }

// Uniform is f32 numbers from 0 to 1, from the node's seeded stream.
func (g *Graph) Uniform(shape ...int64) Value { return g.random(shape, false) }

// Normal is standard normal f32 numbers, from the node's seeded stream.
func (g *Graph) Normal(shape ...int64) Value { return g.random(shape, true) }

func (g *Graph) random(shape []int64, normal bool) Value {
	attrs := ir.Attrs{"normal": flag(normal)}
	if len(shape) > 0 {
		attrs["shape"] = shape
	}
	return g.syscall("Random", attrs)
}
