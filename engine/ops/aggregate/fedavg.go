package aggregate

import (
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func fedAvg() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "fedavg", Doc: "The mean, weighted by the number of examples.",
		Describe: func(b role.Binding) (*role.Spec, error) {
			return spec(b, func(threads int) method { return &mean{threads: threads} }), nil
		},
	}
}

// mean keeps one running sum, however many contribute.
type mean struct {
	role.Stateless
	threads  int
	sums     [][]float64 // kept from round to round; meaningless while there are no examples
	examples int64
}

func (m *mean) add(_ ir.PeerID, value ir.Params, examples int64) {
	first := m.examples == 0
	if first {
		m.sums = slices.Grow(m.sums[:0], len(value))[:len(value)]
	}
	for i, p := range value {
		if len(m.sums[i]) != p.Tensor.Len() {
			m.sums[i] = make([]float64, p.Tensor.Len())
		}
		m.inSums(i, func(s span, sum []float64) {
			if first {
				clear(sum)
			}
			accumulate(sum, p.Tensor, s, float64(examples))
		})
	}
	m.examples += examples
}

func (m *mean) combine(out, _ ir.Params) int64 {
	for i, p := range out {
		m.average(i, p.Tensor)
	}
	return m.examples
}

func (m *mean) average(i int, out *tensor.Tensor) {
	m.inSums(i, func(s span, sum []float64) { divideInto(out, s, sum, float64(m.examples)) })
}

func (m *mean) inSums(i int, body func(s span, sum []float64)) {
	inBlocks(m.threads, len(m.sums[i]), func() func(span) {
		return func(s span) { body(s, m.sums[i][s.lo:s.hi]) }
	})
}

func (m *mean) reset() { m.examples = 0 }
