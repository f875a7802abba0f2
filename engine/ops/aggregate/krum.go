package aggregate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// KrumSettings are those of krum (Blanchard et al. 2017).
type KrumSettings struct {
	Byzantine int `toml:"byzantine" doc:"f, the number of bad contributions to withstand, which takes 2f+3 in all; 0 for as many as their number allows"`
}

func krum() role.Component {
	return role.Component{
		Role: ir.RoleAggregator, Name: "krum", Doc: "Multi-Krum: the mean of the n-f contributions that lie closest to the others.",
		Settings: func() any { return &KrumSettings{} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			f := b.Settings.(*KrumSettings).Byzantine
			if err := checkByzantine(b, f); err != nil {
				return nil, &role.SettingError{Key: "byzantine", Err: err}
			}
			return spec(b, func(threads int) method { return &multiKrum{newBallot(threads), f} }), nil
		},
	}
}

func checkByzantine(b role.Binding, f int) error {
	if f < 0 {
		return errors.New("it cannot be negative")
	}
	f = max(f, 1)
	if fewest, known := b.Params[b.Slot.Contributors].(int64); known && (fewest-3)/2 < int64(f) {
		return fmt.Errorf("krum needs %d contributions to withstand %d, but %s is %d; raise %[3]s, or use median",
			2*uint64(f)+3, f, b.Slot.Contributors, fewest)
	}
	return nil
}

type multiKrum struct {
	ballot
	byzantine int
}

func (k *multiKrum) combine(out, _ ir.Params) int64 {
	votes := k.inOrder()
	f := (len(votes) - 3) / 2
	if k.byzantine > 0 {
		f = min(f, k.byzantine)
	}
	if f > 0 {
		votes = k.best(votes, f)
	}
	for i, p := range out {
		inBlocks(k.threads, p.Tensor.Len(), func() func(span) {
			scratch := make([]float64, min(p.Tensor.Len(), blockSize))
			return func(s span) {
				sum := scratch[:s.len()]
				clear(sum)
				for _, v := range votes {
					accumulate(sum, v.value[i].Tensor, s, 1)
				}
				divideInto(p.Tensor, s, sum, float64(len(votes)))
			}
		})
	}
	return examplesOf(votes)
}

// best scores each vote by its squared distances to its n-f-2 nearest, and drops the f worst.
func (k *multiKrum) best(votes []vote, f int) []vote {
	n := len(votes)
	scores, order := make([]float64, n), make([]int, n)
	for a, distances := range k.distances(votes) {
		slices.Sort(distances)
		for _, d := range distances[:n-f-1] { // the first is its own 0
			scores[a] += d
		}
		order[a] = a
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[a], scores[b]) })
	best := make([]vote, n-f)
	for i := range best {
		best[i] = votes[order[i]]
	}
	return best
}

// distances leaves integers out: they count steps, which differ among honest peers.
func (k *multiKrum) distances(votes []vote) [][]float64 {
	n := len(votes)
	distances := slices.Collect(slices.Chunk(make([]float64, n*n), n))
	for i, p := range votes[0].value {
		if !p.Tensor.DType().IsFloat() {
			continue
		}
		kernel.For(k.threads, n, 1, func(first, end int) {
			for s := (span{}); s.hi < p.Tensor.Len(); {
				s = span{s.hi, min(s.hi+blockSize, p.Tensor.Len())}
				for a := first; a < end; a++ {
					// Each takes the half of the others that follows it in a ring, so that all have as much to do.
					for step := 1; 2*step < n || 2*step == n && a < step; step++ {
						b := (a + step) % n
						d := squaredDistance(votes[a].value[i].Tensor, votes[b].value[i].Tensor, s)
						distances[a][b] += d
						distances[b][a] += d
					}
				}
			}
		})
	}
	return distances
}

func squaredDistance(a, b *tensor.Tensor, s span) (sum float64) {
	if a.DType() == tensor.F32 {
		return float64(kernel.SquaredDistance(tensor.Data[float32](a)[s.lo:s.hi], tensor.Data[float32](b)[s.lo:s.hi]))
	}
	y := tensor.As[float64](s.of(b))
	for i, x := range tensor.As[float64](s.of(a)) {
		sum += (x - y[i]) * (x - y[i])
	}
	return sum
}
