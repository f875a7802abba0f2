package catalog

import (
	"errors"
	"strings"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The types and ports that role, wire and control ops share.
var (
	aTrigger = ir.Type{Kind: ir.KindTrigger}
	aPeer    = ir.Type{Kind: ir.KindPeerID}
	aPeers   = ir.Type{Kind: ir.KindPeers}
	aRequest = ir.Type{Kind: ir.KindRequestID}
	aCount   = ir.ScalarType(tensor.I64)
	aReal    = ir.ScalarType(tensor.F64)
	aFlag    = ir.ScalarType(tensor.Bool)

	handlePort  = Port{Name: "handle", Type: aTrigger}
	triggerPort = Port{Name: "trigger", Type: aTrigger}
)

// HasEvents reports whether some of the op's outputs arrive in a later execution.
func (op *Op) HasEvents() bool {
	for i := range op.Outputs {
		if op.Outputs[i].Event != "" {
			return true
		}
	}
	return false
}

// KeptBy names the slot, cell or loop whose state n touches, or is empty.
func KeptBy(n *ir.Node) string {
	if strings.HasPrefix(n.Domain, ir.DomainRole) {
		return n.Meta[ir.MetaSlot]
	}
	if n.Domain != ir.DomainSyscall {
		return ""
	}
	if cell := ir.Attr(n, "cell", ""); cell != "" {
		return "cell " + cell
	}
	if loop := ir.Attr(n, "loop", ""); loop != "" {
		return "loop " + n.Meta[ir.MetaInstance] + " " + loop
	}
	return ""
}

func inDomain(domain string, ops ...*Op) []*Op {
	for _, op := range ops {
		op.Domain = domain
	}
	return ops
}

func ruledBy(rule func(Site) error) []Relation { return []Relation{{Kind: Custom, Rule: rule}} }

// carryOver gives the outputs from firstOut on the types of the inputs from firstIn on, and back.
func carryOver(s Site, firstIn, firstOut int) error {
	n := s.Node()
	if len(n.Inputs)-firstIn != len(n.Outputs)-firstOut {
		return errors.New("it must give as many values as it takes")
	}
	for i := range len(n.Inputs) - firstIn {
		if err := s.RefineOut(firstOut+i, s.In(firstIn+i)); err != nil {
			return err
		}
		if err := s.RefineIn(firstIn+i, s.Out(firstOut+i)); err != nil {
			return err
		}
	}
	return nil
}
