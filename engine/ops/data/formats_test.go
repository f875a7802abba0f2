package data_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bbnode/engine/ops/data"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
)

func ExampleLoad() {
	settings := data.DefaultSettings()
	settings.DivideBy = 2
	examples, err := data.Load(context.Background(), settings, network(tensor.F32, 3, 6), "testdata/x.npy", "testdata/y.npy", 2)
	if err != nil {
		log.Fatal(err)
	}
	defer examples.Close()
	batch, labels := examples.Batch(0, 1)
	fmt.Println(examples.Len(), tensor.Data[float32](batch), tensor.Data[int64](labels))
	// Output: 12 [0 18.5 37 55.5 74 92.5] [0]
}

func TestABatchOverAnotherIsTheSame(t *testing.T) {
	examples, err := data.Load(t.Context(), data.DefaultSettings(), network(tensor.F32, 3, 6), "testdata/x.npy", "", 2)
	if err != nil {
		t.Fatal(err)
	}
	defer examples.Close()
	var got *tensor.Tensor
	for from := 0; from < examples.Len(); from += 5 {
		want, _ := examples.Batch(from, min(from+5, examples.Len()))
		if got, _ = examples.BatchOver(got, from, min(from+5, examples.Len())); !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("the batch from row %d differs", from)
		}
	}
}

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content)) // into memory
	w.Close()
	return b.String()
}

// sameRows gives the rows of testdata/make.py as CSV, and as the two files of IDX.
func sameRows() (csv, images, labels string) {
	csv = "p0,p1,p2,p3,p4,p5,label\n"
	x, y := []byte("\x00\x00\x08\x03\x00\x00\x00\x0c\x00\x00\x00\x02\x00\x00\x00\x03"), []byte("\x00\x00\x0b\x01\x00\x00\x00\x0c")
	for row := range 12 {
		for i := range 6 {
			x = append(x, byte((row*6+i)*37))
			csv += fmt.Sprint(x[len(x)-1], ",")
		}
		csv, y = csv+fmt.Sprintln(row%3), append(y, 0, byte(row%3))
	}
	return csv, string(x), string(y)
}

func TestEveryFormatGivesTheSameBatches(t *testing.T) {
	csv, x, y := sameRows()
	_, headless, _ := strings.Cut(csv, "\n")
	formats := map[string]role.DataFlags{
		"tsv":        {Data: write(t, strings.ReplaceAll(csv, ",", "\t"))},
		"csv.gz":     {Data: write(t, gzipped(csv))},
		"no header":  {Data: write(t, headless), Labels: write(t, strings.Repeat("0\n1\n2\n", 4))},
		"idx":        {Data: write(t, x), Labels: write(t, y)},
		"idx.gz":     {Data: write(t, gzipped(x)), Labels: write(t, gzipped(y))},
		"npy":        {Data: "testdata/x.npy", Labels: "testdata/y.npy"},
		"fortran":    {Data: "testdata/fortran.npy", Labels: write(t, "digit\n"+strings.Repeat("0\n1\n2\n", 4))},
		"stored.npz": {Data: "testdata/stored.npz"},
		"packed.npz": {Data: "testdata/packed.npz"},
		"snappy":     {Data: "testdata/snappy.parquet"},
		"zstd":       {Data: "testdata/zstd.parquet"},
		"images":     {Data: "testdata/images"},
	}
	net := network(tensor.F32, 3, 1, 2, 3)
	for _, shard := range []role.DataFlags{{}, {Shard: "1/2"}, {Shard: "1/3", Split: "labels:2"}, {Shard: "0/2", Split: "dirichlet:1"}} {
		set := func(s *data.Settings) { s.BatchSize, s.DivideBy, s.Mean, s.Deviation = 5, 255, 0.3, []any{0.2} }
		shard.Data = write(t, csv)
		wantValues, wantLabels := pass(t, open(t, net, set, shard), role.Train)
		for name, flags := range formats {
			flags.Shard, flags.Split = shard.Shard, shard.Split
			values, labels := pass(t, open(t, net, func(s *data.Settings) {
				if set(s); name == "no header" {
					s.Features = strings.Fields("column1 column2 column3 column4 column5 column6")
				}
			}, flags), role.Train)
			equal(t, name+" "+shard.Split, values, wantValues)
			equal(t, name+" "+shard.Split, labels, wantLabels)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	_, x, y := sameRows()
	nan := float32(math.NaN())
	two := array(t, tensor.Vector[int64](0, 1))
	parquet, err := os.ReadFile("testdata/zstd.parquet")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ data, labels, want string }{
		{x[:40], y, "cut short"},
		{gzipped(x)[:40], y, "cut short"},
		{x + "more", y, "goes on after its last row"},
		{x, "", "name a file of them with --labels"},
		{x, two, "has 12 rows, but"},
		{string(parquet[:len(parquet)/2]), "", "Parquet file is cut short"},
		{array(t, tensor.New(tensor.U8, 2, 7)), two, "a row has 7 values"},
		{array(t, tensor.New(tensor.U8, 2, 3, 2)), two, "would mix up the values"},
		{array(t, tensor.New(tensor.U8, 0, 6)), two, "no rows"},
		{array(t, tensor.Of([]float32{8: nan, 11: 0}, 2, 6)), two, "row 1 (counted from 0), column 2: NaN is a missing value"},
		{array(t, tensor.Of([]float64{11: 1e300}, 2, 6)), two, "too large"},
		{array(t, tensor.New(tensor.U8, 2, 6)), array(t, tensor.Vector[int8](0, 3)), "row 1 (counted from 0): the label 3 is not one of"},
		{array(t, tensor.New(tensor.U8, 2, 6)), array(t, tensor.New(tensor.F32, 2, 3)), "not one-hot"},
		{"PK\x03\x04", "", ".npz file is cut short"},
		{"", "", "empty"},
	} {
		flags := role.DataFlags{Data: write(t, c.data)}
		if c.labels != "" {
			flags.Labels = write(t, c.labels)
		}
		_, err := openSite(t, network(tensor.F32, 3, 1, 2, 3), nil, role.Site{HoldsData: true, Data: flags})
		refused(t, err, c.want)
	}
}

func TestImagesTakeTheNetworksLayout(t *testing.T) {
	folder := t.TempDir()
	img := image.NewNRGBA(image.Rect(0, 0, 2, 1))
	img.Set(0, 0, color.NRGBA{10, 20, 30, 255})
	img.Set(1, 0, color.NRGBA{200, 100, 50, 128})
	var asPNG, asJPEG bytes.Buffer
	if png.Encode(&asPNG, img) != nil || jpeg.Encode(&asJPEG, image.NewGray(image.Rect(0, 0, 8, 8)), nil) != nil {
		t.Fatal("cannot encode the images")
	}
	put := func(name string, content []byte) {
		path := filepath.Join(folder, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, content, 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	put("Dog/a.PNG", asPNG.Bytes())
	put("Dog/._a.png", nil)
	put("Dog/Thumbs.db", nil)
	set := func(s *data.Settings) { s.Classes = []string{"cat", "dog"} }
	for _, c := range []struct {
		row  []int
		want []float64
	}{
		{[]int{3, 1, 2}, []float64{10, 200, 20, 100, 30, 50}},
		{[]int{3, -1, -1}, []float64{10, 200, 20, 100, 30, 50}},
		{[]int{2}, []float64{18, 124}},
	} {
		values, labels := pass(t, open(t, network(tensor.F32, 2, c.row...), set, role.DataFlags{Data: folder}), role.Train)
		equal(t, fmt.Sprint(c.row), values, c.want)
		equal(t, "labels", labels, []float64{1})
	}
	put("cat/b.jpg", asJPEG.Bytes())
	_, err := openSite(t, network(tensor.F32, 2, 6), set, role.Site{HoldsData: true, Data: role.DataFlags{Data: folder}})
	refused(t, err, `"cat/b.jpg": the image has 8 by 8 pixels`)
}

func FuzzLoad(f *testing.F) {
	csv, x, _ := sameRows()
	f.Add([]byte(csv))
	f.Add([]byte(x))
	for _, name := range []string{"x.npy", "fortran.npy", "packed.npz", "snappy.parquet"} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		examples, err := data.Load(t.Context(), data.DefaultSettings(), network(tensor.F32, 3, 6), write(t, string(content)), "", 2)
		if err != nil {
			return
		}
		defer examples.Close()
		batch, _ := examples.Batch(0, examples.Len())
		for _, v := range tensor.As[float64](batch) {
			if math.IsNaN(v) || math.IsInf(v, 0) {
				t.Fatalf("a batch holds %v", v)
			}
		}
	})
}

func BenchmarkLoadCSV(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, cell := range map[string]func() string{
		"pixels":   func() string { return fmt.Sprint(random.IntN(256) * random.IntN(2)) },
		"decimals": func() string { return fmt.Sprintf("%.4f", random.NormFloat64()) },
		"doubles":  func() string { return fmt.Sprint(random.NormFloat64()) },
	} {
		var head, rows strings.Builder
		for i := range 100 {
			fmt.Fprintf(&head, "x%d,", i)
		}
		for range 1000 {
			for range 100 {
				rows.WriteString(cell() + ",")
			}
			rows.WriteString("1\n")
		}
		for _, megabytes := range []int{16, 64} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				content := head.String() + "label\n" + strings.Repeat(rows.String(), megabytes<<20/rows.Len())
				path := write(b, content)
				b.SetBytes(int64(len(content)))
				for b.Loop() {
					if _, err := data.Load(b.Context(), data.DefaultSettings(), network(tensor.F32, 2, 100), path, "", 2); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkNextBatch(b *testing.B) {
	flags := role.DataFlags{Data: write(b, array(b, tensor.New(tensor.U8, 60000, 28, 28))), Labels: write(b, array(b, tensor.New(tensor.U8, 60000)))}
	source := open(b, network(tensor.F32, 10, 1, 28, 28), func(s *data.Settings) { s.DivideBy = 255 }, flags)
	for b.Loop() {
		if _, _, err := source.NextBatch(nil, role.Train); err != nil {
			b.Fatal(err)
		}
	}
}
