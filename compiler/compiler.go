// Package compiler splits a recorded program into one partition for each class of node.
//
// It is a table of pure passes over one flat graph, with a verifier between them. The same program,
// parameters and descriptions give the same partitions everywhere, so each node compiles for itself.
package compiler

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
)

// Options are the job's part of a compilation.
type Options struct {
	// Params are the parameters that differ from their defaults.
	Params map[string]any
	// Slots describes the component that each slot is bound to.
	Slots map[string]catalog.Description
	// Permissive lets types stay unresolved.
	Permissive bool
	// DumpAfter names a pass after which the program's text is written to Dump.
	DumpAfter string
	Dump      io.Writer
}

var passes = []struct {
	name string
	run  func(*unit)
	// rewires is set if the pass adds, moves or renames ops or values, and so must be verified.
	rewires bool
}{
	{"inline", inline, true},
	{"bind", bind, false},
	{"solve-types", solveTypes, false},
	{"infer-classes", inferClasses, true},
	{"check-firing", checkFiring, false},
	{"synthesize-receives", synthesizeReceives, true},
	{"partition", partition, true},
	{"analyze-wire-edges", analyzeWireEdges, false},
	{"data-flow", traceData, false},
}

// Passes names the passes in their order.
func Passes() []string {
	names := make([]string, len(passes))
	for i, pass := range passes {
		names[i] = pass.name
	}
	return names
}

// CheckPass refuses a name that is not one of [Passes].
func CheckPass(name string) error {
	if names := Passes(); !slices.Contains(names, name) {
		return fmt.Errorf("there is no pass %q%s; the passes are %s", name, suggest.Hint(name, names), strings.Join(names, ", "))
	}
	return nil
}

// Compile compiles a program, which it does not change. Its error joins all that the first failing
// pass found, as an [Error] wherever an op is to blame.
func Compile(program *ir.Model, options Options) (*ir.Compiled, error) {
	if options.DumpAfter != "" {
		if err := CheckPass(options.DumpAfter); err != nil {
			return nil, err
		}
	}
	signature, err := ir.SignatureOf(program)
	if err != nil {
		return nil, err
	}
	u := &unit{program: program, options: options, ownOps: ownOps(options.Slots), out: &ir.Compiled{Signature: signature}}
	for _, pass := range passes {
		if pass.run(u); len(u.errs) > maxErrors {
			u.errs = append(u.errs[:maxErrors], fmt.Errorf("and %d more errors", len(u.errs)-maxErrors))
		}
		if len(u.errs) > 0 {
			return nil, errors.Join(u.errs...)
		}
		if pass.rewires {
			if err := u.verify(); err != nil {
				return nil, fmt.Errorf("the program is not well formed after the pass %s: %w", pass.name, err)
			}
		}
		if pass.name == options.DumpAfter {
			if _, err := fmt.Fprint(options.Dump, u.text()); err != nil {
				return nil, err
			}
		}
	}
	return u.out, nil
}

// Error is a fault of one op.
type Error struct {
	Node *ir.Node
	Err  error
}

func (e *Error) Error() string { return e.Node.Where() + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// unit is a program on its way through the passes.
type unit struct {
	program *ir.Model
	options Options
	ownOps  map[slotOp]*catalog.Op
	errs    []error

	// graph is the whole program. Its first bootstrapOps nodes are the bootstrap.
	graph        *ir.Graph
	bootstrapOps int
	// outputNames has, for the values that modules give, the names of their output ports.
	outputNames map[string]string
	places      *placement
	// recvs has the Recv that was made for each sending node.
	recvs map[*ir.Node]*ir.Node
	out   *ir.Compiled
}

func (u *unit) blame(n *ir.Node, format string, args ...any) {
	u.errs = append(u.errs, &Error{n, fmt.Errorf(format, args...)})
}

// walk visits every node of the program, those of sub-graphs too.
func (u *unit) walk(visit func(*ir.Node)) {
	for _, n := range u.graph.Nodes {
		n.Walk(visit)
	}
}

// verify checks that each value is made once, and before it is read: in the whole graph, and once
// there are partitions in each handler.
func (u *unit) verify() error {
	if u.out.Partitions == nil {
		return u.graph.Check()
	}
	for _, p := range u.out.Partitions {
		for _, h := range p.Handlers {
			if err := h.Graph.Check(); err != nil {
				return fmt.Errorf("%s on %s: %w", h.Name, p.Class, err)
			}
		}
	}
	return nil
}

func (u *unit) text() fmt.Stringer {
	if u.out.Partitions == nil {
		return u.graph
	}
	return u.out
}

// eachRead visits the values that n needs: its inputs, what it waits for, and what its sub-graphs read.
func eachRead(n *ir.Node, visit func(name string)) {
	for _, names := range [...][]string{n.Inputs, n.After, captures(n)} {
		for _, name := range names {
			if name != "" {
				visit(name)
			}
		}
	}
}

func mayHoldGraphs(n *ir.Node) bool { return n.Is("", "If") || n.Is("", "Loop") }

// captures spares most ops the search of their attributes.
func captures(n *ir.Node) []string {
	if !mayHoldGraphs(n) {
		return nil
	}
	return n.Captures()
}

func isSyscall(n *ir.Node, ops ...string) bool {
	return n.Domain == ir.DomainSyscall && slices.Contains(ops, n.Op)
}
