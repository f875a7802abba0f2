package data_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/data"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

// counting is a table whose one feature is the row's number.
func counting(t *testing.T, rows int) string {
	var text strings.Builder
	text.WriteString("x0,label\n")
	for row := range rows {
		fmt.Fprintf(&text, "%d,%d\n", row, row%2)
	}
	return write(t, text.String())
}

func TestPassesAreShuffledAndResume(t *testing.T) {
	path := counting(t, 100)
	start := func(shard string) role.DataSource {
		return open(t, network(tensor.F32, 2, 1), nil, role.DataFlags{Data: path, Test: path, Shard: shard})
	}
	source := start("")
	first, labels := pass(t, source, role.Train)
	inOrder, _ := pass(t, source, role.Test)
	equal(t, "the rows of a pass", slices.Sorted(slices.Values(first)), inOrder)
	for i, row := range first {
		if int(row)%2 != int(labels[i]) {
			t.Fatalf("row %v has the label %v", row, labels[i])
		}
	}
	whole, _ := pass(t, start("0/1"), role.Train)
	equal(t, "shard 0/1", whole, first)
	for range 2 { // at a pass's end, then within one
		resumed := start("")
		if err := resumed.Restore(source.State()); err != nil {
			t.Fatal(err)
		}
		want, _ := pass(t, source, role.Train)
		got, _ := pass(t, resumed, role.Train)
		equal(t, "after a resume", got, want)
		if slices.Equal(got, first) || slices.IsSorted(got) {
			t.Error("a pass was not shuffled anew")
		}
		if _, _, err := source.NextBatch(nil, role.Train); err != nil {
			t.Fatal(err)
		}
	}
}

// The rows span blocks, of which the first holds only bytes until its row 256.
func TestShardsOfALargeTableHaveEveryRowOnce(t *testing.T) {
	const rows = 300_000
	path := counting(t, rows)
	seen := make([]int, rows)
	for _, shard := range []string{"0/2", "1/2"} {
		values, ids := pass(t, open(t, nil, func(s *data.Settings) { s.BatchSize = 0 }, role.DataFlags{Data: path, Shard: shard, Split: "dirichlet:5"}), role.Train)
		if !slices.Equal(values, ids) || !slices.IsSorted(ids) {
			t.Fatal("the labels are not the file's row numbers, in order")
		}
		for _, id := range ids {
			seen[int(id)]++
		}
	}
	if slices.Min(seen) != 1 || slices.Max(seen) != 1 {
		t.Error("a row is in no shard, or in both")
	}
}

func TestWhoNeedsData(t *testing.T) {
	net := network(tensor.F32, 2, 1)
	_, err := openSite(t, net, nil, role.Site{HoldsData: true})
	refused(t, err, "--data")
	server, err := openSite(t, net, nil, role.Site{Data: role.DataFlags{Data: "unread"}})
	if err != nil {
		t.Fatal(err)
	}
	if examples, batches := server.Size(role.Test); examples != 0 || batches != 0 {
		t.Errorf("a node without test data has %d examples in %d batches", examples, batches)
	}
	if notes := server.(interface{ Notes() []string }).Notes(); len(notes) != 1 || !strings.Contains(notes[0], "--data is not used") {
		t.Errorf("got the notes %q", notes)
	}
}

func TestAMappedFileThatShrinksIsAFault(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems keep a mapped file from shrinking, or keep its pages")
	}
	path := write(t, array(t, tensor.New(tensor.F32, 64, 4096)))
	source := open(t, nil, nil, role.DataFlags{Data: path})
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if _, _, err := source.NextBatch(nil, role.Train); !role.IsFault(err) {
		t.Errorf("got %v, want a fault", err)
	}
}
