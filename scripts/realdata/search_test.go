//go:build realdata

package realdata

import (
	"compress/gzip"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

const (
	pixels      = 28 * 28
	idxHeader   = 16
	queryCount  = 200
	neighbours  = 10
	searchNodes = 4
)

func readImages(t *testing.T, name string) [][]byte {
	file := must(os.Open(fashionFile(t, name, 3)))
	defer file.Close()
	return slices.Collect(slices.Chunk(must(io.ReadAll(must(gzip.NewReader(file))))[idxHeader:], pixels))
}

func squaredDistance(a, b []byte) (sum int) {
	for i, pixel := range a {
		d := int(pixel) - int(b[i])
		sum += d * d
	}
	return sum
}

// bruteForce gives the distances of a query's nearest images, ascending.
func bruteForce(query []byte, images [][]byte) []int {
	distances := make([]int, len(images))
	for i, image := range images {
		distances[i] = squaredDistance(query, image)
	}
	slices.Sort(distances)
	return slices.Clone(distances[:neighbours])
}

type hits struct {
	IDs       [][]int
	Distances [][]float64
	Owners    []string
	Missing   []string
}

// search spreads the training images over the nodes, and asks one that did not found the swarm.
func search(t *testing.T, index string, queries [][]byte) (found hits) {
	h := newHost(t)
	nodes := daemons(h, job{"program": "search", "index.use": index}, searchNodes,
		"--data", fashionFile(t, "train-images", 3), "--allow-data-export")
	finish(nodes)
	var file strings.Builder
	if err := npy.Write(&file, tensor.Of(slices.Concat(queries...), len(queries), pixels)); err != nil {
		t.Fatal(err)
	}
	nodes[2].Command("invoke", "search", h.Write("queries.npy", file.String()), "--json").JSON(&found)
	owners := slices.Compact(slices.Sorted(slices.Values(found.Owners)))
	if len(found.IDs) != len(queries) || len(found.Missing) > 0 || len(owners) != searchNodes {
		t.Fatalf("%d answers from %v, without %v", len(found.IDs), owners, found.Missing)
	}
	return found
}

// Hits are compared by their true distances, since either of two images at one distance is right.
func TestSearchFindsTheNearestImages(t *testing.T) {
	images, queries := readImages(t, "train-images"), readImages(t, "t10k-images")[:queryCount]
	var nearest [][]int
	for _, query := range queries {
		nearest = append(nearest, bruteForce(query, images))
	}
	t.Run("flat", func(t *testing.T) {
		found := search(t, "flat", queries)
		for q, query := range queries {
			for rank, want := range nearest[q] {
				id, told := found.IDs[q][rank], found.Distances[q][rank]
				if got := squaredDistance(query, images[id]); got != want || math.Abs(told-float64(want)) > 1e-4*float64(want) {
					t.Errorf("hit %d of query %d is image %d at %d, told as %v; want one at %d", rank, q, id, got, told, want)
				}
			}
		}
		t.Logf("compared %d hits with brute force", queryCount*neighbours)
	})
	t.Run("hnsw", func(t *testing.T) {
		right := 0
		for q, ids := range search(t, "hnsw", queries).IDs {
			for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
				if squaredDistance(queries[q], images[id]) <= nearest[q][neighbours-1] {
					right++
				}
			}
		}
		recall := float64(right) / (queryCount * neighbours)
		if t.Logf("recall@10: %.4f", recall); recall < 0.95 {
			t.Error("want 0.95 or more")
		}
	})
}
