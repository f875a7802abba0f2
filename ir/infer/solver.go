package infer

import (
	"fmt"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

// solver is one attempt at a solution.
type solver struct {
	lookup     func(*ir.Node) *catalog.Op
	loopShapes *loopShapes

	scopes  []*scope // the outermost first
	queue   []*relation
	carried []carried
	// undecided are the nodes that may apply to parameters, as far as their first run knew.
	undecided []*relation
	// named are the declared types that have symbols.
	named    []declaration
	failures []failure
}

// value is what is known of one value of a graph.
type value struct {
	name string
	typ  ir.Type
	// constant and terms are its content, in whole or by element, where that is known.
	constant *tensor.Tensor
	terms    []shape.Term
	producer *site
	// sites are the nodes that have it on a port, or on a port of their sub-graphs.
	sites []*site
}

// outcome is what a relation that did not fail says of itself. That it refined a value, the solver
// sees for itself.
type outcome bool

const (
	deferred  outcome = false
	satisfied outcome = true
)

// relation is one relation of one node.
type relation struct {
	site *site
	// declared is nil for the relations that the solver adds to those of the catalog.
	declared        *catalog.Relation
	run             func(*site, *catalog.Relation) (outcome, error)
	queued, retired bool
}

type declaration struct {
	value *value
	typ   ir.Type
}

func (s *solver) solve() {
	s.drain()
	// What nothing has shown to be parameters is a tensor.
	for i := 0; i < len(s.undecided); i++ { //nolint:intrange // the list may grow
		if r := s.undecided[i]; !r.retired {
			r.site.plain = true
			s.enqueue(r)
			s.drain()
		}
	}
	// Exporters invent names such as unk__3, which must not displace the symbols of the inputs. So
	// declared symbols only name what is still unknown.
	for _, d := range s.named {
		_ = s.refine(d.value, d.typ) // all but the symbols was met, or reported, at the start
		s.drain()
	}
}

func (s *solver) drain() {
	for next := 0; next < len(s.queue); next++ { //nolint:intrange // the queue grows
		r := s.queue[next]
		if r.queued = false; r.retired || r.site.failed {
			continue
		}
		result, err := r.run(r.site, r.declared)
		if r.retired = result == satisfied; err != nil {
			r.site.fail(ConstraintFailed, r.site.withInputs(err))
		}
	}
	s.queue = s.queue[:0]
}

func (s *solver) enqueue(r *relation) {
	if !r.queued && !r.retired {
		r.queued = true
		s.queue = append(s.queue, r)
	}
}

func (s *solver) wake(v *value) {
	for _, at := range v.sites {
		for i := range at.relations {
			s.enqueue(&at.relations[i])
		}
	}
}

// refine adds t to what is known of v, which may be nil.
func (s *solver) refine(v *value, t ir.Type) error {
	if v == nil {
		return nil
	}
	parts := 0
	if err := checkSize(&t, 0, &parts); err != nil {
		return err
	}
	met, err := ir.Meet(v.typ, t)
	if err == nil && !met.Equal(v.typ) {
		v.typ = met
		s.wake(v)
	}
	return err
}

func checkSize(t *ir.Type, depth int, parts *int) error {
	if t == nil {
		return nil
	}
	if *parts++; depth > maxTypeDepth || *parts > maxTypeParts {
		return fmt.Errorf("a type is nested more than %d deep or has more than %d parts; does a bundle hold itself?", maxTypeDepth, maxTypeParts)
	}
	if len(t.Shape) > tensor.MaxRank {
		return fmt.Errorf("a tensor has %d dimensions; the limit is %d", len(t.Shape), tensor.MaxRank)
	}
	for i := range t.Fields {
		if err := checkSize(&t.Fields[i].Type, depth+1, parts); err != nil {
			return err
		}
	}
	if err := checkSize(t.Carrier, depth+1, parts); err != nil {
		return err
	}
	return checkSize(t.Origin, depth+1, parts)
}

// complete reports whether nothing can be added to the type of v, which may be nil.
func (v *value) complete() bool {
	return v == nil || v.typ.IsTensor() && v.typ.Elem != tensor.Undefined && v.count() >= 0
}

// count is the number of elements of a tensor, or negative if that is not known.
func (v *value) count() int {
	if v.typ.Shape == nil || slices.ContainsFunc(v.typ.Shape, unknownDim) {
		return shape.Unknown
	}
	if count, known := shape.Product(v.typ.Shape).Number(); known {
		return int(count)
	}
	return shape.Unknown
}

func unknownDim(d ir.Dim) bool { return !d.Known() }

// withInputs adds the types of the node's inputs to the cause of its failure.
func (at *site) withInputs(err error) error {
	const shown = 6
	var types []string
	for _, v := range at.in {
		if v != nil && len(types) < shown {
			types = append(types, v.typ.Brief())
		}
	}
	if len(types) == 0 {
		return err
	}
	return fmt.Errorf("%w (given %s)", err, strings.Join(types, ", "))
}
