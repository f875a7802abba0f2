package infer

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
)

// checkNode checks what does not depend on types: the op, its opset, ports and attributes.
func checkNode(n *ir.Node, op *catalog.Op) (Kind, error) {
	if err := checkSupport(n, op); err != nil {
		return Unsupported, err
	}
	if err := checkPorts("input", n.Inputs, op.Inputs); err != nil {
		return PortOutOfRange, err
	}
	if err := checkPorts("output", n.Outputs, op.Outputs); err != nil {
		return PortOutOfRange, err
	}
	for _, r := range op.Relations {
		if outOfRange(r.In, op.Inputs) || outOfRange(r.Out, op.Outputs) {
			return PortOutOfRange, errors.New("the op's declaration relates a port that the op does not have")
		}
	}
	return ConstraintFailed, checkAttrs(n, op)
}

func outOfRange(indices []int, ports []catalog.Port) bool {
	return slices.ContainsFunc(indices, func(i int) bool { return i < 0 || i >= len(ports) })
}

func checkSupport(n *ir.Node, op *catalog.Op) error {
	switch {
	case op == nil && n.Domain != "":
		return fmt.Errorf("the op %s of the domain %s is not supported", n.Op, n.Domain)
	case op == nil:
		return fmt.Errorf("the op %s is not supported", n.Op)
	case n.Domain != "":
		return nil
	case n.Opset() < op.Since:
		return fmt.Errorf("the op %s is supported from opset %d on, not in opset %d; export with a newer opset", n.Op, op.Since, n.Opset())
	case n.Opset() > catalog.MaxOpset:
		return fmt.Errorf("opset %d is not supported; export with opset %d or older", n.Opset(), catalog.MaxOpset)
	}
	return nil
}

// checkPorts lets a node leave out any output, as nothing need read it.
func checkPorts(side string, names []string, ports []catalog.Port) error {
	for i := range max(len(names), len(ports)) {
		port := catalog.PortAt(ports, i)
		if port == nil {
			return fmt.Errorf("it has %d %ss, but the op has only %d", len(names), side, len(ports))
		}
		if !port.Optional && (i >= len(names) || names[i] == "" && side == "input") {
			return fmt.Errorf("it lacks the %s %q", side, port.Name)
		}
	}
	return nil
}

func checkAttrs(n *ir.Node, op *catalog.Op) error {
	found := 0
	for _, attr := range op.Attrs {
		value, ok := n.Attrs[attr.Name]
		if unread, ok := value.(ir.UnreadAttr); ok {
			return fmt.Errorf("the attribute %q is %s, which is not supported", attr.Name, unread)
		}
		switch {
		case !ok && attr.Required:
			return fmt.Errorf("it lacks the attribute %q", attr.Name)
		case ok && attr.Default != nil && reflect.TypeOf(value) != reflect.TypeOf(attr.Default):
			return fmt.Errorf("the attribute %q is of type %T, but must be of type %T", attr.Name, value, attr.Default)
		case ok:
			found++
		}
	}
	if found == len(n.Attrs) {
		return nil
	}
	var known []string
	for _, attr := range op.Attrs {
		known = append(known, attr.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("the op has no attribute %q%s", name, suggest.Hint(name, known))
		}
	}
	return nil
}
