package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestParquetAcrossBlocksPagesAndGroups(t *testing.T) {
	type record struct {
		Plain  float64  `parquet:"plain"`
		Coded  int32    `parquet:"coded,dict"`
		Sparse *float32 `parquet:"sparse,optional"`
		Text   string   `parquet:"text"`
		Seldom uint64   `parquet:"seldom"`
	}
	const rows, group = 60_000, 35_000
	records := make([]record, rows)
	for i := range records {
		if records[i] = (record{float64(i) / 4, int32(-i % 97), nil, fmt.Sprint(" ", i), uint64(i)}); i%5000 != 0 {
			records[i].Sparse = new(float32(i))
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, records, parquet.PageBufferSize(4000), parquet.MaxRowsPerRowGroup(group)); err != nil {
		t.Fatal(err)
	}
	r, err := OpenParquet(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range records {
		var got [4]float64
		if err := errors.Join(r.Next(), r.Numbers([]int{0, 1, 2, 3}, got[:])); err != nil {
			t.Fatal(err)
		}
		if want.Sparse == nil && math.IsNaN(got[2]) {
			got[2] = float64(i)
		}
		if got != [4]float64{want.Plain, float64(want.Coded), float64(i), float64(i)} || string(r.Text(3)) != strconv.Itoa(i) || r.Row() != i+1 {
			t.Fatalf("row %d is read as %v and %q", r.Row(), got, r.Text(3))
		}
		if i%30_000 == 29_999 && string(r.Text(4)) != strconv.Itoa(i) {
			t.Fatalf("row %d of a column that was not read before is %q", r.Row(), r.Text(4))
		}
	}
	if err := r.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("after the last row: %v", err)
	}
}
