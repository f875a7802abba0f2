package split

import (
	"fmt"
	"slices"
	"testing"
)

const rowCount, classCount = 5000, 10

// deal gives, for each shard, how many rows of each class it has. It checks that each row is used once.
func deal(t *testing.T, shards int, split string) (counts [][classCount]int) {
	rows := make([]int, rowCount)
	for i := range rows {
		rows[i] = i
	}
	var all []int
	for i := range shards {
		s, err := Parse(fmt.Sprintf("%d/%d", i, shards), split)
		if err != nil {
			t.Fatal(err)
		}
		mine, err := s.Pick(rows, func(row int) int { return row % classCount }, 1)
		if err != nil {
			t.Fatal(err)
		}
		all, counts = append(all, mine...), append(counts, [classCount]int{})
		for _, row := range mine {
			counts[i][row%classCount]++
		}
	}
	if slices.Sort(all); !slices.Equal(all, rows) {
		t.Errorf("%s does not use every row once", split)
	}
	return counts
}

func TestLabelsGoInTurn(t *testing.T) {
	for node, got := range deal(t, 10, "labels:2") {
		var want [classCount]int
		want[2*node%classCount], want[(2*node+1)%classCount] = 250, 250
		if got != want {
			t.Errorf("node %d has %v, want %v", node, got, want)
		}
	}
	deal(t, 7, "labels:3")
}

func TestRandomLabelsIncludeTheNodesOwn(t *testing.T) {
	for _, c := range []struct{ nodes, labels int }{{10, 2}, {5, 2}, {7, 3}, {23, 1}, {3, 10}} {
		for node, counts := range deal(t, c.nodes, fmt.Sprint("random-labels:", c.labels)) {
			held := slices.DeleteFunc(slices.Clone(counts[:]), func(rows int) bool { return rows == 0 })
			if len(held) != c.labels || counts[node%classCount] == 0 {
				t.Errorf("node %d of %d has %v, want %d classes with its own among them", node, c.nodes, counts, c.labels)
			}
		}
	}
}

func TestSkewFollowsAlpha(t *testing.T) {
	skew := func(split string) (largest int) {
		for _, counts := range deal(t, 7, split) {
			largest += slices.Max(counts[:])
		}
		return largest
	}
	skews := []int{skew("iid"), skew("dirichlet:5"), skew("dirichlet:0.5"), skew("dirichlet:0.001")}
	if !slices.IsSorted(skews) {
		t.Errorf("the rows of each node's largest class add up to %v, which should ascend", skews)
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{"4/4", ""}, {"1", ""}, {"-1/2", ""}, {"0/2", "dirichlet"}, {"0/2", "dirichlet:NaN"}, {"0/2", "labels:0"}, {"0/2", "random"},
		{"0/5", "iid"}, {"0/2", "labels:1"}, {"0/2", "labels:5"},
	} {
		s, err := Parse(c[0], c[1])
		if err == nil {
			_, err = s.Pick([]int{0, 1, 2, 3}, func(row int) int { return row }, 1)
		}
		if err == nil {
			t.Errorf("--shard %s --split %s was taken", c[0], c[1])
		}
	}
}
