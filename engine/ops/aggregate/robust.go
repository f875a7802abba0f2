package aggregate

import (
	"maps"
	"math"
	"slices"

	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// ballot keeps the last contribution of each sender. The robust methods give each of them one vote,
// since a count of examples is as easy to lie about as a model.
type ballot struct {
	role.Stateless
	threads int
	votes   map[ir.PeerID]vote
}

type vote struct {
	value    ir.Params
	examples int64
}

func newBallot(threads int) ballot { return ballot{threads: threads, votes: map[ir.PeerID]vote{}} }

func (b *ballot) add(sender ir.PeerID, value ir.Params, examples int64) {
	b.votes[sender] = vote{value, examples}
}

func (b *ballot) reset() { clear(b.votes) }

// inOrder lists the votes by sender, so that no result depends on the order of arrival.
func (b *ballot) inOrder() []vote {
	var votes []vote
	for _, sender := range slices.Sorted(maps.Keys(b.votes)) {
		votes = append(votes, b.votes[sender])
	}
	return votes
}

func examplesOf(votes []vote) (examples int64) {
	for _, v := range votes {
		examples += v.examples
	}
	return examples
}

func median() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "median", Doc: "The median of each number.",
		Describe: func(b role.Binding) (*role.Spec, error) { return trimmerSpec(b, 0.5), nil },
	}
}

// TrimSettings are those of trimmed_mean (Yin et al. 2018).
type TrimSettings struct {
	Trim float64 `toml:"trim" doc:"the share of contributions that is left out at each end, rounded down"`
}

func trimmedMean() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "trimmed_mean", Doc: "The mean of each number, without its highest and lowest values.",
		Settings: func() any { return &TrimSettings{Trim: 0.2} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			trim := b.Settings.(*TrimSettings).Trim
			if err := setting.Below("trim", trim, 0.5); err != nil {
				return nil, err
			}
			return trimmerSpec(b, trim), nil
		},
	}
}

func trimmerSpec(b role.Binding, trim float64) *role.Spec {
	return spec(b, func(threads int) method { return &trimmer{newBallot(threads), trim} })
}

// trimmer averages the middle values of each number. It keeps one or two at least: their median.
type trimmer struct {
	ballot
	trim float64
}

func (t *trimmer) combine(out, _ ir.Params) int64 {
	votes := t.inOrder()
	n := len(votes)
	cut := min(int(t.trim*float64(n)+1e-9), (n-1)/2) // 0.29 * 100 is a little under 29
	for i, p := range out {
		inBlocks(t.threads, p.Tensor.Len(), func() func(span) {
			width := min(p.Tensor.Len(), blockSize)
			scratch, keys := make([]float64, width), slices.Collect(slices.Chunk(make([]int64, n*width), width))
			return func(s span) {
				sum := scratch[:s.len()]
				for v, vote := range votes {
					tensor.ConvertInto(sum, s.of(vote.value[i].Tensor))
					for j, x := range sum {
						keys[v][j] = orderLikeFloats(int64(math.Float64bits(x)))
					}
				}
				sortColumns(keys)
				clear(sum)
				for _, row := range keys[cut : n-cut] {
					for j := range sum {
						sum[j] += math.Float64frombits(uint64(orderLikeFloats(row[j])))
					}
				}
				divideInto(p.Tensor, s, sum, float64(n-2*cut))
			}
		})
	}
	return examplesOf(votes)
}

// orderLikeFloats maps the bits of floats to integers in the same order, and those back. Integers
// are compared without a branch.
func orderLikeFloats(bits int64) int64 { return bits ^ (bits >> 63 & math.MaxInt64) }

// sortColumns sorts every column by Batcher's odd-even merge network, whose steps do not depend on
// the data and so apply to whole rows.
func sortColumns(rows [][]int64) {
	n := len(rows)
	for p := 1; p < n; p *= 2 {
		for k := p; k >= 1; k /= 2 {
			for j := k % p; j+k < n; j += 2 * k {
				for i := j; i < min(j+k, n-k); i++ {
					if i/(2*p) == (i+k)/(2*p) {
						exchange(rows[i], rows[i+k])
					}
				}
			}
		}
	}
}

func exchange(low, high []int64) {
	high = high[:len(low)]
	for i, a := range low {
		b := high[i]
		low[i], high[i] = min(a, b), max(a, b)
	}
}
