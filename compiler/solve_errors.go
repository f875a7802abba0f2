package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/infer"
	"bbnode/ir/tensor"
)

// explainer puts the solver's errors in the terms of a program: where a value was recorded, and what
// to do about it.
type explainer struct {
	*unit
	lookup   func(*ir.Node) *catalog.Op
	producer map[string]*ir.Node
}

func (u *unit) reportTypeErrors(err error, lookup func(*ir.Node) *catalog.Op) {
	all, ok := errors.AsType[infer.Errors](err)
	if !ok {
		u.errs = append(u.errs, err)
	}
	x := explainer{u, lookup, map[string]*ir.Node{}}
	u.walk(func(n *ir.Node) {
		for _, name := range n.Outputs {
			x.producer[name] = n
		}
	})
	for _, e := range all {
		if e.Node == nil {
			u.errs = append(u.errs, e)
		} else {
			u.errs = append(u.errs, &Error{e.Node, x.explain(e)})
		}
	}
}

func (x explainer) explain(e *infer.Error) error {
	n, cause := e.Node, errors.Unwrap(e.Err) // the cause lacks the list of the inputs' types
	switch {
	case e.Kind == infer.UnresolvedType && isSyscall(n, "HostInput"):
		return errors.New("nothing settles its type; declare it with TypedInput, or give its Field a Type")
	case e.Kind == infer.PortOutOfRange:
		return fmt.Errorf("%w; docs/ops.md lists its ports", e.Err)
	case e.Kind != infer.ConstraintFailed || cause == nil:
		return e.Err
	case strings.Contains(cause.Error(), "; "):
		return cause // which says what to do
	}
	for i, name := range n.Inputs {
		if err := x.explainInput(n, catalog.PortAt(x.lookup(n).Inputs, i), name); err != nil {
			return err
		}
	}
	if n.Domain != "" {
		return fmt.Errorf("%w; make it agree with %s", cause, x.sources(n.Inputs...))
	}
	return fmt.Errorf("%w; Cast or Reshape what comes from %s", e.Err, x.sources(n.Inputs...))
}

// explainInput is nil if nothing is wrong with the input in itself.
func (x explainer) explainInput(n *ir.Node, port *catalog.Port, name string) error {
	if port == nil || port.Type.Kind == ir.KindTrigger || name == "" {
		return nil
	}
	given, want := x.out.Types[name], port.Type
	if port.Kept {
		want = x.out.Types[keptValue(n)]
	}
	_, mismatch := ir.Meet(want, given)
	var fix string
	switch {
	case given.Origin != nil && (mismatch != nil || n.Domain == ""):
		return fmt.Errorf("its input %q, from %s, is encoded; Decode it first", port.Name, x.sources(name))
	case mismatch == nil:
		return nil
	case port.Kept:
		fix = "all that one slot, cell or loop keeps has one type, so use another for this value"
	case port.Named != "" && given.Kind == ir.KindParams && want.Kind == ir.KindParams:
		return fmt.Errorf("its input %q, from %s, does not fit the slot: %w; bind both sides to one network", port.Name, x.sources(name), mismatch)
	case port.Named != "":
		fix = "change the value, or the job's table [" + n.Meta[ir.MetaSlot] + "]"
	case !given.IsTensor() || !want.IsTensor():
		fix = "docs/ops.md lists the ops that give one"
	case given.Elem == want.Elem:
		fix = "Reshape or reduce it"
	case want.Elem == tensor.Bool:
		fix = "compare it with something"
	default:
		fix = "Cast it, or record a constant of that type"
	}
	return fmt.Errorf("its input %q, from %s, is %s, but must be %s; %s", port.Name, x.sources(name), given.Brief(), want.Brief(), fix)
}

func (x explainer) sources(names ...string) string {
	const shown = 3
	var sources []string
	for _, name := range names {
		if from := x.producer[name]; name != "" && from != nil && len(sources) < shown {
			sources = append(sources, from.Where())
		}
	}
	if sources == nil {
		return "the start of the Loop"
	}
	return strings.Join(slices.Compact(sources), " or ")
}
