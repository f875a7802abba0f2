package infer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// Kind is a kind of error.
type Kind uint8

// The kinds of error.
const (
	ConstraintFailed Kind = iota // types, shapes or attributes contradict an op or each other
	UnresolvedType               // nothing settles a value's type; never in permissive mode
	PortOutOfRange               // a node has too many or too few inputs or outputs
	Unsupported                  // an op, opset or element type that the catalog lacks
)

func (k Kind) String() string {
	return [...]string{"constraint failed", "unresolved type", "port out of range", "unsupported"}[k]
}

// Error is one thing that is wrong with a graph.
type Error struct {
	Kind Kind
	// Node is where it is wrong; nil for an input of a graph or a declared type.
	Node *ir.Node
	// Value names the value, if the error is about one.
	Value string
	Err   error
}

func (e *Error) Error() string {
	switch {
	case e.Node != nil:
		return fmt.Sprintf("%s: %v", e.Node.Label(), e.Err)
	case e.Value != "":
		return fmt.Sprintf("the value %q: %v", e.Value, e.Err)
	}
	return e.Err.Error()
}

func (e *Error) Unwrap() error { return e.Err }

// Errors is all that is wrong with a graph, without what merely follows from it. Each unsupported
// op is there once, with its first use, and before all else.
type Errors []*Error

// Error has a line for each error.
func (errs Errors) Error() string {
	lines := make([]string, len(errs))
	for i, e := range errs {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets [errors.As] find the first [*Error].
func (errs Errors) Unwrap() []error {
	all := make([]error, len(errs))
	for i, e := range errs {
		all[i] = e
	}
	return all
}

type failure struct {
	scope *scope
	err   *Error
}

func (at *site) fail(kind Kind, err error) {
	at.failed = true
	at.solver.failAt(at.scope, &Error{Kind: kind, Node: at.node, Err: err})
}

func (s *solver) failAt(sc *scope, err *Error) {
	s.failures = append(s.failures, failure{sc, err})
	for ; sc != nil; sc = sc.outer {
		sc.failed = true
	}
}

// report gives unsupported element types only if all ops are supported, and unresolved types only
// if nothing else is wrong, since they mostly follow from the rest.
func (s *solver) report(permissive bool) Errors {
	var unsupported, others Errors
	listed := map[string]bool{}
	for _, f := range s.failures {
		if f.err.Kind != Unsupported {
			if f.scope.live() || f.err.Kind == PortOutOfRange {
				others = append(others, f.err)
			}
		} else if cause := f.err.Err.Error(); !listed[cause] {
			listed[cause], unsupported = true, append(unsupported, f.err)
		}
	}
	if len(unsupported) == 0 {
		unsupported = s.unsupportedElems()
	}
	errs := append(unsupported, others...)
	if len(errs) == 0 && !permissive {
		return s.unresolved()
	}
	return errs
}

func (s *solver) unsupportedElems() Errors {
	var errs Errors
	var listed []tensor.DType
	for _, sc := range s.scopes {
		for _, v := range sc.ordered {
			if elem := v.typ.Elem; elem != tensor.Undefined && elem.Size() == 0 && !slices.Contains(listed, elem) {
				listed = append(listed, elem)
				errs = append(errs, v.error(Unsupported, fmt.Errorf("the element type %s is not supported", ir.ElemName(elem))))
			}
		}
	}
	return errs
}

// unresolved reports the values with which the trouble starts, or, of a cycle, the first.
func (s *solver) unresolved() Errors {
	open := func(v *value) bool { return v != nil && !v.typ.Resolved() }
	var roots Errors
	var first *value
	for _, sc := range s.scopes {
		for _, v := range sc.ordered {
			if !open(v) || !sc.live() {
				continue
			}
			if first == nil {
				first = v
			}
			if at := v.producer; at == nil && sc.outer == nil || at != nil && !slices.ContainsFunc(at.in, open) &&
				!slices.ContainsFunc(at.node.Captures(), func(name string) bool { return open(sc.find(name)) }) {
				roots = append(roots, v.unresolvedError())
			}
		}
	}
	if len(roots) == 0 && first != nil {
		return Errors{first.unresolvedError()}
	}
	return roots
}

func (v *value) unresolvedError() *Error {
	if v.typ.Kind == ir.KindAny {
		return v.error(UnresolvedType, errors.New("nothing settles its type; declare it"))
	}
	return v.error(UnresolvedType, fmt.Errorf("its type is known only as %s; declare it", v.typ.Brief()))
}

func (v *value) error(kind Kind, err error) *Error {
	e := &Error{Kind: kind, Value: v.name, Err: err}
	if v.producer != nil {
		e.Node = v.producer.node
	}
	return e
}
