//go:build realdata

package index_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"bbnode/ir/tensor"
)

// images reads the first n of a Fashion-MNIST file, from the folder BBTEST_FASHION_MNIST.
func images(t testing.TB, name string, n int) *tensor.Tensor {
	t.Helper()
	const header, pixels = 16, 28 * 28
	file, err := os.Open(filepath.Join(os.Getenv("BBTEST_FASHION_MNIST"), name+"-images-idx3-ubyte.gz"))
	if err != nil {
		t.Fatalf("set BBTEST_FASHION_MNIST to the data set's folder: %v", err)
	}
	defer file.Close()
	r, err := gzip.NewReader(file)
	check(t, err)
	data := make([]byte, header+n*pixels)
	_, err = io.ReadFull(r, data)
	check(t, err)
	return tensor.Of(data[header:], n, pixels).Cast(tensor.F32)
}

func TestRecallOnFashionMNIST(t *testing.T) {
	vectors, queries := images(t, "train", 15000), images(t, "t10k", 1000)
	for _, metric := range metrics {
		want, _ := search(t, filled(t, open(t, "flat", metric, 2), vectors), queries, 10)
		got, _ := search(t, filled(t, open(t, "hnsw", metric, 2), vectors), queries, 10)
		recall := recallAt10(got, want)
		if t.Logf("%s: recall@10 is %.4f", metric, recall); recall < 0.95 {
			t.Fail()
		}
	}
}

// BenchmarkFashionMNIST works on 15,000 images with one thread.
func BenchmarkFashionMNIST(b *testing.B) {
	vectors, queries := images(b, "train", 15000), images(b, "t10k", 1000)
	for _, kind := range kinds {
		x := open(b, kind, "l2", 1)
		b.Run(kind+"/add", func(b *testing.B) {
			for b.Loop() {
				x = filled(b, open(b, kind, "l2", 1), vectors)
			}
		})
		b.Run(kind+"/search", func(b *testing.B) {
			filled(b, x, vectors)
			for b.Loop() {
				search(b, x, queries, 10)
			}
			b.ReportMetric(1000*float64(b.N)/b.Elapsed().Seconds(), "queries/s")
		})
	}
}
