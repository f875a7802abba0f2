package index

import (
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// removed is the id of a row that is no longer in the index.
const removed = -1

// table holds vectors and their ids. Rows are only added, so their numbers stay good.
type table struct {
	metric  metric
	vectors pages[float32]
	ids     pages[int64]
	lengths []float32
	rowOf   map[int64]int
}

// newTable with a dimension of 0 stands for an index that nothing was ever added to.
func newTable(m metric, dimension int) *table {
	return &table{
		metric: m, rowOf: map[int64]int{},
		vectors: newPages[float32](dimension, largePage), ids: newPages[int64](1, smallPage),
	}
}

func (t *table) dimension() int      { return t.vectors.width }
func (t *table) len() int            { return t.vectors.rows }
func (t *table) live() int           { return len(t.rowOf) }
func (t *table) id(row int) int64    { return t.ids.row(row)[0] }
func (t *table) point(row int) point { return point{t.vectors.row(row), t.lengths[row]} }

func (t *table) put(id int64, p point) {
	if row, ok := t.rowOf[id]; ok && slices.Equal(t.vectors.row(row), p.vector) {
		return
	}
	t.remove(id)
	t.rowOf[id] = t.len()
	t.ids.add()[0] = id
	t.lengths = append(t.lengths, p.length)
	copy(t.vectors.add(), p.vector)
}

func (t *table) remove(id int64) {
	if row, ok := t.rowOf[id]; ok {
		t.ids.edit(row)[0] = removed
		delete(t.rowOf, id)
	}
}

// compacted is a table of the rows that are not removed.
func (t *table) compacted() *table {
	fresh := newTable(t.metric, t.dimension())
	for row := range t.len() {
		if id := t.id(row); id != removed {
			fresh.put(id, t.point(row))
		}
	}
	return fresh
}

func (t *table) state() ir.Value {
	return ir.Bundle{tensor.Scalar(int64(t.dimension())), t.vectors.state(), t.ids.state()}
}

func restoreTable(m metric, state ir.Value) (*table, error) {
	parts, _ := state.(ir.Bundle)
	if len(parts) != 3 || ir.ScalarType(tensor.I64).Admits(ir.TypeOf(parts[0])) != nil {
		return nil, errState
	}
	t := newTable(m, max(0, int(tensor.Data[int64](parts[0].(*tensor.Tensor))[0])))
	if !t.vectors.restore(parts[1]) || !t.ids.restore(parts[2]) || t.ids.rows != t.len() {
		return nil, errState
	}
	for row := range t.len() {
		t.lengths = append(t.lengths, pointOf(t.vectors.row(row)).length)
		if id := t.id(row); id != removed {
			t.rowOf[id] = row
		}
	}
	return t, nil
}
