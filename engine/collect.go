package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// part is one reply's value for a Collect.
type part struct {
	from  ir.PeerID
	value *tensor.Tensor
}

// declineMisshapen takes back the replies that could not be stacked with the others, from every
// Collect of the request, and reports whether there were any. The wire cannot refuse them where the
// program leaves a dimension open.
func (e *Engine) declineMisshapen(r *request) bool {
	var odd ir.Peers
	for _, name := range slices.Sorted(maps.Keys(r.collected)) {
		usual := usualShape(r.collected[name], e.config.Self)
		for _, p := range r.collected[name] {
			if p.value.String() != usual {
				odd = append(odd, p.from)
				*r.stageOf(p.from), r.cause = declined, fmt.Sprintf("%s replied with %v in place of %s", e.view.name(p.from), p.value, usual)
				e.report(Event{Kind: EventBadMessage, Text: r.cause, Warning: true, Peer: p.from})
			}
		}
	}
	for name, parts := range r.collected {
		r.collected[name] = slices.DeleteFunc(parts, func(p part) bool { return slices.Contains(odd, p.from) })
	}
	return odd != nil
}

// usualShape is the text of the node's own part, if it asked itself, or else of the most parts.
func usualShape(parts []part, self ir.PeerID) (usual string) {
	counts := map[string]int{}
	for _, p := range parts {
		shape := p.value.String()
		if p.from == self {
			return shape
		}
		if counts[shape]++; counts[shape] > counts[usual] {
			usual = shape
		}
	}
	return usual
}

// collect orders the replies by their senders, so that the order of arrival does not show. They have
// one shape by now; if it is not that of the node's own part, only that part is left.
func collect(c *eval.Call, name string) error {
	x := c.Env.(*Execution)
	parts := slices.SortedFunc(slices.Values(x.collected[name]), func(a, b part) int { return cmp.Compare(a.from, b.from) })
	if own := c.Tensor(1); own != nil {
		parts = slices.DeleteFunc(parts, func(p part) bool { return !slices.Equal(p.value.Shape(), own.Shape()) })
		parts = slices.Insert(parts, 0, part{x.call.Self, own})
	}
	if len(parts) == 0 {
		return nil
	}
	first := parts[0].value
	stacked, owners := tensor.New(first.DType(), append([]int{len(parts)}, first.Shape()...)...), ir.Peers{}
	for i, p := range parts {
		copy(stacked.Bytes()[i*len(first.Bytes()):], p.value.Bytes())
		owners = append(owners, p.from)
	}
	c.Out[0], c.Out[1] = stacked, owners
	return nil
}
