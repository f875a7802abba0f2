// Package split deals the rows of one data set out to the nodes of an experiment, in the ways of
// NIID-Bench (Li, Diao, Chen and He, 2022). Each node works out the whole deal and keeps its part.
package split

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

const (
	maxShards = 1 << 16
	// A Dirichlet split is drawn again, up to maxDraws times, until every shard has enoughRows.
	maxDraws   = 1000
	enoughRows = 10
)

// Shard is one node's part of a split.
type Shard struct {
	Index, Of int
	alpha     float64 // for dirichlet
	labels    int     // for labels and random-labels
	atRandom  bool
}

// Parse reads the flags --shard and --split. Both may be empty.
func Parse(shard, split string) (Shard, error) {
	s := Shard{Of: 1}
	if shard != "" {
		index, of, _ := strings.Cut(shard, "/")
		var errIndex, errOf error
		s.Index, errIndex = strconv.Atoi(index)
		s.Of, errOf = strconv.Atoi(of)
		if errIndex != nil || errOf != nil || s.Index < 0 || s.Index >= s.Of || s.Of > maxShards {
			return s, fmt.Errorf("--shard %q is not I/N with I from 0 to N-1 and N at most %d; the first of four shards is 0/4", shard, maxShards)
		}
	}
	var err error
	switch kind, value, _ := strings.Cut(split, ":"); {
	case split == "" || split == "iid":
	case kind == "dirichlet":
		if s.alpha, err = strconv.ParseFloat(value, 64); err != nil || !(s.alpha >= 1e-6 && s.alpha <= 1e9) {
			return s, fmt.Errorf("--split %q needs an ALPHA from 1e-6 to 1e9, as in dirichlet:0.5", split)
		}
	case kind == "labels" || kind == "random-labels":
		s.atRandom = kind != "labels"
		if s.labels, err = strconv.Atoi(value); err != nil || s.labels < 1 {
			return s, fmt.Errorf("--split %q needs a number of labels for each node, as in %s:2", split, kind)
		}
	default:
		return s, fmt.Errorf("--split %q is none of iid, dirichlet:ALPHA, labels:K and random-labels:K", split)
	}
	return s, nil
}

// NeedsClasses reports whether the split goes by the class of each row.
func (s Shard) NeedsClasses() bool { return s.Of > 1 && (s.alpha > 0 || s.labels > 0) }

// Pick gives this shard's part of rows, ascending. Class is called only if the split needs classes.
func (s Shard) Pick(rows []int, class func(row int) int, seed uint64) ([]int, error) {
	if s.Of == 1 {
		return rows, nil
	}
	if len(rows) < s.Of {
		return nil, fmt.Errorf("%d rows are too few for %d shards", len(rows), s.Of)
	}
	random := rand.New(rand.NewPCG(seed, uint64(s.Of)))
	rows = slices.Clone(rows)
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	var mine []int
	var err error
	switch {
	case s.alpha > 0:
		mine, err = s.byDirichlet(group(rows, class), len(rows), random)
	case s.labels > 0:
		mine, err = s.byLabels(group(rows, class), random)
	default:
		mine = slices.Clone(part(rows, s.Index, s.Of))
	}
	if err == nil && len(mine) == 0 {
		err = fmt.Errorf("the split leaves shard %d/%d without rows; use fewer nodes or another split", s.Index, s.Of)
	}
	slices.Sort(mine)
	return mine, err
}

// part is the i-th of n parts, whose sizes differ by one at most.
func part(rows []int, i, n int) []int {
	edge := func(i int) int { return i*(len(rows)/n) + min(i, len(rows)%n) }
	return rows[edge(i):edge(i+1)]
}

// group gives the rows of each class that occurs, in the order of the classes.
func group(rows []int, class func(int) int) [][]int {
	byClass := map[int][]int{}
	for _, row := range rows {
		c := class(row)
		byClass[c] = append(byClass[c], row)
	}
	var groups [][]int
	for _, c := range slices.Sorted(maps.Keys(byClass)) {
		groups = append(groups, byClass[c])
	}
	return groups
}

// byLabels hands out the classes in turn, K to a node; or one to each node, and the rest at random
// once every class has an owner. A class's rows go to its owners evenly.
func (s Shard) byLabels(groups [][]int, random *rand.Rand) ([]int, error) {
	classes, seats := len(groups), s.labels*s.Of
	if s.labels > classes {
		return nil, fmt.Errorf("--split labels:%d asks for more labels than the %d that the data has", s.labels, classes)
	}
	if seats < classes {
		return nil, fmt.Errorf("%d nodes with %d labels each cannot hold all %d labels; use labels:%d or more nodes",
			s.Of, s.labels, classes, (classes+s.Of-1)/s.Of)
	}
	owners := make([][]int, classes)
	for seat := range seats {
		node, class := seat/s.labels, seat%classes
		if s.atRandom {
			node = seat % s.Of
		}
		if s.atRandom && seat >= max(s.Of, classes) {
			for class = random.IntN(classes); slices.Contains(owners[class], node); {
				class = random.IntN(classes)
			}
		}
		owners[class] = append(owners[class], node)
	}
	var mine []int
	for class, rows := range groups {
		if i := slices.Index(owners[class], s.Index); i >= 0 {
			mine = append(mine, part(rows, i, len(owners[class]))...)
		}
	}
	return mine, nil
}

// byDirichlet deals each class by proportions drawn from a Dirichlet distribution, among the nodes
// that do not have their even share yet. If no draw gives all enough rows, the most even one counts.
func (s Shard) byDirichlet(groups [][]int, total int, random *rand.Rand) ([]int, error) {
	var best []int
	bestLeast := 0
	for draw := 0; draw < maxDraws && bestLeast < min(enoughRows, total/s.Of); draw++ {
		var mine []int
		sizes := make([]int, s.Of)
		for _, rows := range groups {
			from := 0
			for node, upTo := range s.drawEdges(sizes, total, random) {
				to := int(upTo * float64(len(rows)))
				if node == s.Index {
					mine = append(mine, rows[from:to]...)
				}
				sizes[node] += to - from
				from = to
			}
		}
		if least := slices.Min(sizes); least > bestLeast {
			best, bestLeast = mine, least
		}
	}
	if bestLeast == 0 {
		return nil, errors.New("this Dirichlet split leaves a node without rows; use a larger ALPHA or fewer nodes")
	}
	return best, nil
}

// drawEdges gives the running sums of the nodes' proportions of one class. The last is exactly 1.
func (s Shard) drawEdges(sizes []int, total int, random *rand.Rand) []float64 {
	edges := make([]float64, s.Of)
	for node, size := range sizes {
		edges[node] = math.Inf(-1)
		if float64(size) < float64(total)/float64(s.Of) {
			edges[node] = logGamma(s.alpha, random)
		}
	}
	largest, sum := slices.Max(edges), 0.0
	for node, weight := range edges {
		sum += math.Exp(weight - largest)
		edges[node] = sum
	}
	for node := range edges {
		edges[node] /= sum
	}
	return edges
}

// logGamma is the logarithm of a draw from Gamma(alpha), by Marsaglia and Tsang's method for
// alpha+1. The draw itself would underflow for a small alpha.
func logGamma(alpha float64, random *rand.Rand) float64 {
	d := alpha + 2.0/3
	for {
		x := random.NormFloat64()
		v := math.Pow(1+x/math.Sqrt(9*d), 3)
		if v > 0 && math.Log(1-random.Float64()) < x*x/2+d*(1-v+math.Log(v)) {
			return math.Log(d*v) + math.Log(1-random.Float64())/alpha
		}
	}
}
