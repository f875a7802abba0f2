// Package index holds the components of the Index role: flat, which is exact, and hnsw.
//
// Both keep their vectors in the same table, whose pages are copied when they change: a State shares
// all other pages with the one before, so saving after a small Add writes little. Removing a vector
// marks its row; when most rows are marked, the table is built anew.
package index

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// The limits of an index.
const (
	maxRows    = math.MaxInt32 / 2
	maxResults = 1 << 24 // queries times k, in one Search
	// maxSquare bounds a vector's squared length, so that no distance overflows.
	maxSquare = math.MaxFloat32 / 8
	// firstChosenID is where the ids that an index chooses begin: far above row numbers, and still
	// exact in JSON. Each node starts in its own part of that range.
	firstChosenID = 1 << 52
)

// Components are the indexes. The first is the default.
func Components() []role.Component { return []role.Component{flat(), hnsw()} }

var (
	someVectors = ir.TensorType(tensor.F32, ir.Dims(-1, -1))
	someIDs     = ir.TensorType(tensor.I64, ir.Dims(-1))
)

// finder is the part of an index that tells it from others.
type finder interface {
	// update takes in the rows that the table has gained. If it is cancelled, it goes on next time.
	update(ctx context.Context, t *table, threads int) error
	// find fills the results, one for each query.
	find(ctx context.Context, t *table, queries []point, results []nearest, threads int)
	state() ir.Value
	// restore takes up a state of that table if it is its own, and else starts from no rows.
	restore(t *table, state ir.Value)
}

func spec(metricName string, open func() finder) (*role.Spec, error) {
	m, err := parseMetric(metricName)
	if err != nil {
		return nil, err
	}
	return &role.Spec{
		Description: catalog.Description{Role: ir.RoleIndex, Types: map[string]ir.Type{"vectors": someVectors}},
		Open: func(_ context.Context, site role.Site) (role.Instance, error) {
			return &index{
				table: newTable(m, 0), finder: open(), threads: max(site.Threads, 1),
				nextID: firstChosenID | int64(site.Seed%(1<<19))<<32,
			}, nil
		},
	}, nil
}

type index struct {
	table   *table
	finder  finder
	threads int
	nextID  int64
}

// Train only checks the samples: these indexes have nothing to learn.
func (x *index) Train(_ *role.Call, samples *tensor.Tensor) error {
	_, err := x.points(samples)
	return err
}

// points checks vectors from outside.
func (x *index) points(vectors *tensor.Tensor) ([]point, error) {
	if err := someVectors.Admits(ir.TypeOf(vectors)); err != nil {
		return nil, fmt.Errorf("an index takes one vector in each row: %w", err)
	}
	n, d := vectors.Shape()[0], vectors.Shape()[1]
	switch {
	case n == 0:
		return nil, nil
	case d == 0:
		return nil, errors.New("the vectors have no dimensions")
	case x.table.dimension() > 0 && d != x.table.dimension():
		return nil, fmt.Errorf("the vectors have %d dimensions, but the index holds vectors of %d", d, x.table.dimension())
	}
	points := make([]point, 0, n)
	for vector := range slices.Chunk(tensor.Data[float32](vectors), d) {
		p := pointOf(vector)
		if !(p.length*p.length <= maxSquare) {
			return nil, fmt.Errorf("vector %d holds NaN, infinity or numbers too large to measure", len(points))
		}
		points = append(points, p)
	}
	return points, nil
}

func idsOf(ids *tensor.Tensor) ([]int64, error) {
	if err := someIDs.Admits(ir.TypeOf(ids)); err != nil {
		return nil, fmt.Errorf("ids are a list of integers: %w", err)
	}
	return tensor.Data[int64](ids), nil
}

func (x *index) Add(c *role.Call, vectors, ids *tensor.Tensor) (*tensor.Tensor, error) {
	points, err := x.points(vectors)
	if err != nil {
		return nil, err
	}
	if len(points) > maxRows-x.table.len() {
		return nil, fmt.Errorf("an index holds at most %d vectors", maxRows)
	}
	if ids == nil {
		ids = x.chooseIDs(len(points))
	}
	list, err := idsOf(ids)
	switch {
	case err != nil:
		return nil, err
	case len(list) != len(points):
		return nil, fmt.Errorf("there are %d ids for %d vectors", len(list), len(points))
	case len(list) == 0:
		return ids, nil
	case slices.Min(list) < 0:
		return nil, fmt.Errorf("the id %d is negative", slices.Min(list))
	}
	if x.table.dimension() == 0 {
		x.replace(newTable(x.table.metric, len(points[0].vector)), nil)
	}
	for i, p := range points {
		x.table.put(list[i], p)
	}
	if err := x.settle(c); err != nil {
		return nil, err
	}
	return ids, nil
}

func (x *index) chooseIDs(n int) *tensor.Tensor {
	ids := make([]int64, 0, n)
	for ; len(ids) < n; x.nextID++ {
		if _, taken := x.table.rowOf[x.nextID]; !taken {
			ids = append(ids, x.nextID)
		}
	}
	return tensor.Vector(ids...)
}

func (x *index) Remove(c *role.Call, ids *tensor.Tensor) (int, error) {
	list, err := idsOf(ids)
	if err != nil {
		return 0, err
	}
	before := x.table.live()
	for _, id := range list {
		x.table.remove(id)
	}
	return before - x.table.live(), x.settle(c)
}

// settle compacts the table if that is due, and brings the finder up to date.
func (x *index) settle(ctx context.Context) error {
	if x.table.len() > 2*x.table.live() {
		x.replace(x.table.compacted(), nil)
	}
	return x.finder.update(ctx, x.table, x.threads)
}

func (x *index) replace(t *table, finderState ir.Value) {
	x.table = t
	x.finder.restore(t, finderState)
}

func (x *index) Search(c *role.Call, queries *tensor.Tensor, k int) (ids, distances *tensor.Tensor, err error) {
	points, err := x.points(queries)
	if err != nil {
		return nil, nil, err
	}
	if most := maxResults / max(len(points), 1); k < 1 || k > most {
		return nil, nil, fmt.Errorf("k is %d, but for %d queries it must be from 1 to %d", k, len(points), most)
	}
	if err := x.settle(c); err != nil {
		return nil, nil, err
	}
	results := newResults(len(points), k)
	if x.table.live() > 0 {
		x.finder.find(c, x.table, points, results, x.threads)
	}
	if c.Err() != nil {
		return nil, nil, c.Err()
	}
	n := len(points)
	found, far := slices.Repeat([]int64{-1}, n*k), slices.Repeat([]float32{float32(math.Inf(1))}, n*k)
	for i := range results {
		for j, hit := range sorted(results[i].hits) {
			found[i*k+j], far[i*k+j] = hit.id, hit.distance
		}
	}
	return tensor.Of(found, n, k), tensor.Of(far, n, k), nil
}

// State is the next id to choose, the table and the finder's own.
func (x *index) State() ir.Value {
	return ir.Bundle{tensor.Scalar(x.nextID), x.table.state(), x.finder.state()}
}

// Restore takes up the State of either index, under any settings.
func (x *index) Restore(state ir.Value) error {
	if state == nil {
		return nil
	}
	parts, _ := state.(ir.Bundle)
	if len(parts) != 3 || ir.ScalarType(tensor.I64).Admits(ir.TypeOf(parts[0])) != nil {
		return errState
	}
	t, err := restoreTable(x.table.metric, parts[1])
	if err != nil {
		return err
	}
	x.nextID = tensor.Data[int64](parts[0].(*tensor.Tensor))[0]
	x.replace(t, parts[2])
	return nil
}

var errState = errors.New("the saved state is not that of a flat or hnsw index")
