package compiler

import (
	"cmp"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// namer says what an edge carries, by following the value back to something that has a name: the
// output of a slot, of a module or of a control op, or a field of a port. Names are only for people;
// no two nodes need agree on them.
type namer struct {
	*unit
	// held has, for each cell, the first value that is put in it.
	held map[string]string
}

func newNamer(u *unit) namer {
	names := namer{u, map[string]string{}}
	for _, n := range slices.Backward(u.graph.Nodes) {
		if isSyscall(n, "Hold") {
			names.held[catalog.KeptBy(n)] = n.Inputs[0]
		}
	}
	return names
}

// ofEdge is the name that the program gave, or else that of the value, and where it was sent.
func (x namer) ofEdge(n *ir.Node, value string, read bool) string {
	name := ir.Attr(n, "name", "")
	if name == "" && read {
		name = x.ofValue(value)
	}
	return cmp.Or(name, "trigger") + " (" + n.Meta[ir.MetaInstance] + ", " + n.Meta[ir.MetaPosition] + ")"
}

func (x namer) ofValue(value string) string {
	var made string
	var output string // the last output of a module on the way
	var parts []int   // of the bundles that the value was taken from, the outermost last
	for range maxNameSteps {
		n := x.places.producer[value]
		i := slices.Index(n.Outputs, value)
		output = cmp.Or(x.outputNames[value], output)
		switch sender, sent := catalog.SenderOf(n); {
		case sent && i < 0: // its Recv has taken the value over
			i = slices.Index(x.recvs[n].Outputs, value) - catalog.RecvData
			if i < 0 {
				return made + "sender"
			}
			value = n.Inputs[sender.FirstValue+i]
		case n.Is("", "Identity"), isSyscall(n, "Gate"), n.Domain == ir.RoleCodec.Domain() && (n.Op == "Encode" || n.Op == "Decode"):
			value = n.Inputs[0]
		case isSyscall(n, "Held") && x.places.producer[x.held[catalog.KeptBy(n)]] != nil && len(parts) > 0:
			value = x.held[catalog.KeptBy(n)]
		case isSyscall(n, "Unbundle"):
			value, parts = n.Inputs[0], append(parts, i)
		case isSyscall(n, "Bundle") && len(parts) > 0:
			value, parts = n.Inputs[parts[len(parts)-1]], parts[:len(parts)-1]
		case n.Domain != "":
			return made + x.ofOutput(n, i)
		case output != "":
			return made + output
		case mayHoldGraphs(n):
			return made + n.Op + ".result"
		default:
			if value = x.variableInput(n); value == "" {
				return "a constant"
			}
			made, parts = "made from ", nil
		}
	}
	return "a computed value"
}

// ofOutput names an output of an op that is not a tensor op.
func (x namer) ofOutput(n *ir.Node, i int) string {
	switch fields := ir.Attr[[]string](n, "fields", nil); {
	case isSyscall(n, "HostInput") && i < len(fields):
		return ir.Attr(n, "port", "") + "." + fields[i]
	case isSyscall(n, "Held"):
		return catalog.KeptBy(n)
	}
	return cmp.Or(n.Meta[ir.MetaSlot], n.Op) + "." + catalog.PortAt(x.opOf(n).Outputs, i).Name
}

// variableInput is the first input of n that is no constant, or empty.
func (x namer) variableInput(n *ir.Node) string {
	for _, name := range n.Inputs {
		if _, from := x.places.origin(name); name != "" && !from.Is("", "Constant") {
			return name
		}
	}
	return ""
}
