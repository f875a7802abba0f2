package kernel

import (
	"math"
	"slices"
	"testing"
)

// someDivisor is the length of the rows that a test cuts n elements into.
func someDivisor(n int) int {
	for _, rows := range []int{3, 2} {
		if n%rows == 0 {
			return n / rows
		}
	}
	return n
}

func TestRowFunctionsMatchPlainGo(t *testing.T) {
	for name, f := range map[string]func(s [][]float32, n int){
		"Softmax": func(s [][]float32, n int) {
			Affine(s[1], s[1], 4, -128) // below the zeros that stand in for lanes beyond the end
			Softmax(s[0], s[1], n)
		},
		"LogSoftmax":     func(s [][]float32, n int) { LogSoftmax(s[0], s[1], n) },
		"SoftmaxGrad":    func(s [][]float32, n int) { Softmax(s[2], s[2], n); SoftmaxGrad(s[0], s[0], s[2], n) },
		"LogSoftmaxGrad": func(s [][]float32, n int) { LogSoftmax(s[2], s[2], n); LogSoftmaxGrad(s[0], s[0], s[2], n) },
		"LayerNorm": func(s [][]float32, n int) {
			LayerNorm{s[1][:n], s[2][:n], 1e-2}.Forward(1, s[0], s[3], s[4], s[0])
		},
		"LayerNormGrad": func(s [][]float32, n int) {
			LayerNorm{Scale: s[1][:n], Epsilon: 1e-2}.Backward(1, s[0], s[3], s[4], s[0], s[2])
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachSet(t, func(t *testing.T, r random) {
				matchesPlainGo(t, r, 4e-6, 1, asTheyAre, func(s [][]float32) { f(s, someDivisor(len(s[0]))) })
			})
		})
	}
}

func TestLayerNormOfManyRowsIsThatOfEach(t *testing.T) {
	const rows, n = 1001, 70
	r := newRandom(t)
	l, x, dy := LayerNorm{r.floats(n), r.floats(n), 1e-2}, r.floats(rows*n), r.floats(rows*n)
	passes := func(threads int, x, dy []float32) [][]float32 {
		y, dx, dScale, dBias := make([]float32, len(x)), make([]float32, len(x)), make([]float32, n), make([]float32, n)
		l.Forward(threads, y, make([]float32, rows), make([]float32, rows), x)
		l.Backward(threads, dx, dScale, dBias, dy, x)
		return [][]float32{y, dx, dScale, dBias}
	}
	got := onAnyThreads(t, "all rows", func(threads int) [][]float32 { return passes(threads, x, dy) })
	dScale, dBias := make([]float64, n), make([]float64, n)
	for row := range rows {
		one := passes(1, block(x, row, n), block(dy, row, n))
		same(t, "y", block(got[0], row, n), one[0])
		same(t, "dx", block(got[1], row, n), one[1])
		Accumulate(dScale, one[2], 1)
		Accumulate(dBias, one[3], 1)
	}
	near(t, "dScale", got[2], dScale, 1e-5, 10)
	near(t, "dBias", got[3], dBias, 1e-5, 10)
}

func TestSoftmaxOfMaskedAndPoisonedRows(t *testing.T) {
	onEachSet(t, func(t *testing.T, _ random) {
		x := []float32{1e30, -infinity, 1e30, 1, nan, 2}
		Softmax(x, x, 3)
		same(t, "rows", x, []float32{0.5, 0, 0.5, nan, nan, nan})
	})
}

func TestBatchNormMatchesPlainGo(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for i := range 60 {
			b := BatchNorm{Batch: r.between(1, 4), Size: r.between(1, 150), Training: r.flip(), Epsilon: 1e-2}
			if i == 0 {
				b.Size = threadElements
			} else if i%4 == 0 {
				b.Batch, b.Size = b.Size+2, 1
			}
			channels, relu := r.between(2, 4), r.flip()
			b.Scale, b.Bias = r.floats(channels), r.floats(channels)
			n := b.Batch * channels * b.Size
			x, dy, residual := r.floats(n), r.floats(n), r.floats(n*r.IntN(2))
			if len(residual) == 0 {
				residual = nil
			}
			compute := func(threads int) [][]float32 {
				b.Mean, b.Variance = slices.Clone(b.Bias), slices.Repeat([]float32{2}, channels)
				y, gate := r.floats(n), []float32(nil)
				b.Forward(threads, y, x, residual, relu)
				if relu {
					gate = dy // any will do, and one that rounding cannot change is best
				}
				d := BatchNormGrad{r.floats(n), r.floats(channels), r.floats(channels), slices.Clone(residual)}
				b.Backward(threads, d, dy, x, gate)
				return [][]float32{y, b.Mean, b.Variance, d.X, d.Scale, d.Bias, d.Residual}
			}
			got := onAnyThreads(t, i, compute)
			inPlainGo(func() {
				for j, want := range compute(1) {
					near(t, []int{i, j}, got[j], want, 2e-6, math.Sqrt(float64(n)))
				}
			})
		}
	})
}

func TestBatchNormKeepsASmallVarianceAboutALargeMean(t *testing.T) {
	onEachSet(t, func(t *testing.T, _ random) {
		x := slices.Repeat([]float32{9999, 10001}, 5000)
		x[0] = 9000
		b := BatchNorm{Batch: 10, Size: 1000, Scale: []float32{1}, Bias: []float32{0}, Mean: []float32{0}, Variance: []float32{0}, Training: true}
		b.Forward(1, x, x, nil, false)
		near(t, "statistics", append(b.Mean, b.Variance...), []float32{9999.9001, 100.98992}, 1e-4, 0)
	})
}
