package dsl

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"bbnode/ir"
)

func (g *Graph) declareParameter(p ir.Parameter) {
	declared := &g.builder.signature.Parameters
	if i := slices.IndexFunc(*declared, func(q ir.Parameter) bool { return q.Name == p.Name }); i >= 0 {
		if !reflect.DeepEqual((*declared)[i], p) {
			g.fail("the parameter %q is declared in two different ways; share one ir.Parameter", p.Name)
		}
		return
	}
	if !slices.Contains([]ir.ParameterKind{ir.ParameterInt, ir.ParameterFloat, ir.ParameterBool, ir.ParameterDuration}, p.Kind) {
		g.fail("the parameter %q has no Kind; give it one such as ir.ParameterInt", p.Name)
	}
	if p.MajorityOf == nil && (p.Default < p.Min || p.Max != 0 && p.Default > p.Max) {
		g.fail("the default of the parameter %q is outside its range; change Default, Min or Max", p.Name)
	}
	*declared = append(*declared, p)
}

func (g *Graph) declareSlot(slot ir.Slot) {
	maps.DeleteFunc(slot.Needs, func(_, name string) bool { return name == "" })
	switch earlier := g.builder.signature.Slot(slot.Name); {
	case slot.Name == "":
		g.fail("a slot of the role %s has no Name; the job's table of that name binds it", slot.Role)
	case earlier == nil:
		g.builder.signature.Slots = append(g.builder.signature.Slots, slot)
	case !reflect.DeepEqual(*earlier, slot):
		g.fail("two different slots are named %q; share one, or give each a Name of its own", slot.Name)
	}
}

// orderSlots puts each slot after those that it needs.
func (b *builder) orderSlots() {
	var ordered ir.Signature
	var place func(slot ir.Slot, path []string)
	place = func(slot ir.Slot, path []string) {
		if slices.Contains(path, slot.Name) {
			b.errs = append(b.errs, fmt.Errorf("slots need each other in a cycle (%s > %s); take one of the names out", strings.Join(path, " > "), slot.Name))
			return
		}
		for _, name := range slices.Sorted(maps.Values(slot.Needs)) {
			if needed := b.signature.Slot(name); needed == nil {
				b.errs = append(b.errs, fmt.Errorf("the slot %q needs the slot %q, which no op of the program uses; give it the Name of a slot that is used", slot.Name, name))
			} else if ordered.Slot(name) == nil {
				place(*needed, append(path, slot.Name))
			}
		}
		if ordered.Slot(slot.Name) == nil {
			ordered.Slots = append(ordered.Slots, slot)
		}
	}
	for _, slot := range b.signature.Slots {
		if ordered.Slot(slot.Name) == nil {
			place(slot, nil)
		}
	}
	b.signature.Slots = ordered.Slots
}

var traits = map[ir.Role]string{
	ir.RoleModel: "ModelRuntime", ir.RoleAggregator: "AggregatorRuntime", ir.RoleDataSource: "DataSourceRuntime",
	ir.RoleCodec: "CodecRuntime", ir.RoleIndex: "IndexRuntime", ir.RolePeerSelector: "PeerSelectorRuntime",
	ir.RoleProtocol: "ProtocolRuntime",
}

// Slot is one of [Model], [Aggregator], [DataSource], [Codec], [Index], [PeerSelector] and [Protocol].
type Slot interface{ slot() ir.Slot }

// SlotOp records an op on a slot: one of its role's, or one that the bound component declares.
func (g *Graph) SlotOp(s Slot, op string, attrs ir.Attrs, outputs int, inputs ...Value) []Value {
	slot := s.slot()
	g.declareSlot(slot)
	meta := map[string]string{ir.MetaSlot: slot.Name, ir.MetaTrait: traits[slot.Role]}
	switch {
	case slot.Role == ir.RoleCodec:
		meta[ir.MetaCodecPort] = strings.ToLower(op)
	case slot.Role == ir.RoleIndex:
		meta[ir.MetaIndexPort] = strings.ToLower(op)
	case slot.Class != "":
		meta[ir.MetaPeerClass] = slot.Class
	}
	return g.record(&ir.Node{Domain: slot.Role.Domain(), Op: op, Attrs: attrs, Meta: meta}, outputs, inputs)
}

func (g *Graph) slotValue(s Slot, op string, attrs ir.Attrs, inputs ...Value) Value {
	return g.SlotOp(s, op, attrs, 1, inputs...)[0]
}

func (g *Graph) slotPair(s Slot, op string, attrs ir.Attrs, inputs ...Value) (Value, Value) {
	outputs := g.SlotOp(s, op, attrs, 2, inputs...)
	return outputs[0], outputs[1]
}
