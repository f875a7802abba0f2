package dsl

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Graph records the ops of one module's body or bootstrap. A mistake does not stop the recording:
// [Build] reports them all.
type Graph struct {
	builder  *builder
	function *ir.Graph
	// into is the function, or the branch or loop body that is being recorded.
	into *ir.Graph
	// scopes are the On calls that are open, the innermost last.
	scopes []*scope
	// madeIn has the innermost scope that each value descends from.
	madeIn map[string]*scope
	// enclosed are the values of the branches and loop bodies that have been recorded to their end.
	enclosed map[string]bool
	count    int
}

// Value is the output of a recorded op. The zero Value leaves an optional input out.
type Value struct {
	graph *Graph
	name  string
}

type scope struct {
	outer *scope
	on    string
}

// On records ops that run when v is given, and only then. It leaves alone what descends from an
// event recorded inside it: an op on a reply's data runs where the reply arrives.
func (g *Graph) On(v Value, record func()) {
	if g.into != g.function {
		g.fail("On cannot be used inside If or Loop; use If")
	}
	s := &scope{on: g.nameOf(v)}
	if s.on == "" {
		g.fail("On was given no value; give it the output of an op")
		return
	}
	if len(g.scopes) > 0 {
		s.outer = g.scopes[len(g.scopes)-1]
	}
	g.scopes = append(g.scopes, s)
	record()
	g.scopes = g.scopes[:len(g.scopes)-1]
}

// Op records any op of the catalog, such as a standard one that [Backend] has no method for.
func (g *Graph) Op(domain, op string, attrs ir.Attrs, outputs int, inputs ...Value) []Value {
	return g.record(&ir.Node{Domain: domain, Op: op, Attrs: attrs}, outputs, inputs)
}

// Const records a constant.
func (g *Graph) Const(t *tensor.Tensor) Value {
	return g.Op("", "Constant", ir.Attrs{"value": t}, 1)[0]
}

// Int records a count, an i64.
func (g *Graph) Int(n int64) Value { return g.Const(tensor.Scalar(n)) }

// Float records an f64, the type of losses and of seconds.
func (g *Graph) Float(x float64) Value { return g.Const(tensor.Scalar(x)) }

// Param declares a parameter of the program, and gives the job's value of it.
func (g *Graph) Param(p ir.Parameter) Value {
	g.declareParameter(p)
	return g.syscall("Parameter", ir.Attrs{"name": p.Name})
}

func (g *Graph) syscall(op string, attrs ir.Attrs, inputs ...Value) Value {
	return g.Op(ir.DomainSyscall, op, attrs, 1, inputs...)[0]
}

func (g *Graph) record(n *ir.Node, outputs int, inputs []Value) []Value {
	for len(inputs) > 0 && inputs[len(inputs)-1] == (Value{}) {
		inputs = inputs[:len(inputs)-1]
	}
	for _, v := range inputs {
		n.Inputs = append(n.Inputs, g.nameOf(v))
	}
	if n.Meta == nil {
		n.Meta = map[string]string{}
	}
	n.Meta[ir.MetaPosition] = position()

	var made *scope
	if len(g.scopes) > 0 && !n.Unscoped() {
		made = g.scopes[len(g.scopes)-1]
		if n.Domain != ir.DomainModule {
			n.After = g.awaited(append(n.Captures(), n.Inputs...))
		}
	}
	values := make([]Value, outputs)
	for i := range values {
		values[i] = g.fresh()
		n.Outputs = append(n.Outputs, values[i].name)
		if made != nil {
			g.madeIn[values[i].name] = made
		}
	}
	g.into.Nodes = append(g.into.Nodes, n)
	return values
}

// awaited is the values of the open scopes that an op with these inputs does not already follow.
func (g *Graph) awaited(inputs []string) []string {
	var after []string
	for _, s := range slices.Backward(g.scopes) {
		within := func(name string) bool { return g.within(name, s) }
		if slices.ContainsFunc(inputs, within) || slices.ContainsFunc(after, within) {
			break // and what lies within s follows the scopes around it too
		}
		if !slices.Contains(inputs, s.on) {
			after = append(after, s.on)
		}
	}
	return after
}

func (g *Graph) within(name string, s *scope) bool {
	for made := g.madeIn[name]; made != nil; made = made.outer {
		if made == s {
			return true
		}
	}
	return false
}

func (g *Graph) fresh() Value { return Value{g, g.label("v")} }

func (g *Graph) label(prefix string) string {
	g.count++
	return prefix + strconv.Itoa(g.count)
}

func (g *Graph) nameOf(v Value) string {
	if v.graph != nil && v.graph != g {
		g.fail("a value of the module %s is used here; pass it through an input", v.graph.function.Name)
	} else if g.enclosed[v.name] {
		g.fail("a value from inside If or Loop is used outside; return it from there")
	}
	return v.name
}

func (g *Graph) fail(format string, args ...any) {
	err := fmt.Errorf("module %s (%s): %s", g.function.Name, position(), fmt.Sprintf(format, args...))
	g.builder.errs = append(g.builder.errs, err)
}

// position is the nearest caller outside this package. It leaves the folder out, so that a program
// has the same bytes wherever it was recorded.
func position() string {
	var callers [12]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "bbnode/ir/dsl.") {
			return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
	}
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}
