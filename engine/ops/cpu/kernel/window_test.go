package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"bbnode/ir/shape"
)

func windowAxis(in, kernel, stride, dilation, before, after int) shape.WindowAxis {
	out := (before+in+after-(kernel-1)*dilation-1)/stride + 1
	return shape.WindowAxis{In: in, Out: out, Kernel: kernel, Stride: stride, Dilation: dilation, PadBefore: before, PadAfter: after}
}

func (r random) window() []shape.WindowAxis {
	axes := make([]shape.WindowAxis, r.between(1, 3))
	for i := range axes {
		kernel, dilation, slack := r.between(1, 3), r.between(1, 2), 4
		if i == len(axes)-1 {
			slack = 70 / len(axes) / len(axes)
		}
		before, after := r.IntN(3), r.IntN(3)
		in := max((kernel-1)*dilation+1-before-after, 1) + r.IntN(slack)
		axes[i] = windowAxis(in, kernel, r.between(1, 3), dilation, before, after)
	}
	return axes
}

// slide visits, in order, each output and tap that meets the input.
func slide(axes []shape.WindowAxis, out, tap, in int, visit func(out, tap, in int)) {
	if len(axes) == 0 {
		visit(out, tap, in)
		return
	}
	a := axes[0]
	for o := range a.Out {
		for k := range a.Kernel {
			if i := o*a.Stride + k*a.Dilation - a.PadBefore; 0 <= i && i < a.In {
				slide(axes[1:], out*a.Out+o, tap*a.Kernel+k, in*a.In+i, visit)
			}
		}
	}
}

type convCase struct {
	axes                   []shape.WindowAxis
	batch, groups, in, out int
}

func TestConvMatchesItsDefinition(t *testing.T) {
	padded, wide := windowAxis(14, 3, 1, 1, 1, 1), windowAxis(40, 3, 1, 1, 0, 0)
	onEachSet(t, func(t *testing.T, r random) {
		checkConv(t, r, convCase{[]shape.WindowAxis{padded, padded}, 14, 1, 9, 17})
		checkConv(t, r, convCase{[]shape.WindowAxis{padded, wide}, 3, 2, 9, 27})
		checkConv(t, r, convCase{[]shape.WindowAxis{wide, wide}, 1, 1, 26, 10})
		for range 100 {
			checkConv(t, r, convCase{r.window(), r.between(0, 3), r.between(1, 3), r.between(1, 4), r.between(1, 10) + 20*r.IntN(2)})
		}
		checkConv(t, r, convCase{[]shape.WindowAxis{padded, wide}, 19, 21, 1, 1})
		for range 40 {
			checkConv(t, r, convCase{r.window(), r.between(0, 3), r.between(9, 35), 1, 1})
		}
	})
}

func checkConv(t *testing.T, r random, k convCase) {
	c, err := NewConv(k.axes, k.groups, k.in, k.out)
	if err != nil {
		t.Fatal(err)
	}
	filters := k.groups * k.out
	x, dy := r.floats(k.batch*k.groups*k.in*c.inSize), r.floats(k.batch*filters*c.outSize)
	weights, bias, relu := r.floats(filters*c.filterSize()), r.floats(filters), r.flip()
	got := onAnyThreads(t, k, func(threads int) [][]float32 {
		y, dx, dWeights, dBias := r.floats(len(dy)), r.floats(len(x)), r.floats(len(weights)), r.floats(filters)
		c.Forward(threads, k.batch, y, x, weights, bias, relu)
		c.GradInput(threads, k.batch, dx, dy, weights)
		c.GradWeights(threads, k.batch, dWeights, dBias, dy, x)
		return [][]float32{y, dx, dWeights, dBias}
	})

	y, dx, dWeights, dBias := make([]float64, len(dy)), make([]float64, len(x)), make([]float64, len(weights)), make([]float64, filters)
	slide(k.axes, 0, 0, 0, func(out, tap, in int) {
		for plane := range k.batch * filters {
			for channel := range k.in {
				o, i := plane*c.outSize+out, (plane/k.out*k.in+channel)*c.inSize+in
				w := (plane%filters*k.in+channel)*len(c.taps) + tap
				y[o] += float64(x[i] * weights[w])
				dx[i] += float64(dy[o] * weights[w])
				dWeights[w] += float64(dy[o] * x[i])
			}
		}
	})
	for o := range y {
		filter := o / c.outSize % filters
		y[o] = max(y[o]+float64(bias[filter]), float64(floorOf(relu)))
		dBias[filter] += float64(dy[o])
	}
	for i, want := range [][]float64{y, dx, dWeights, dBias} {
		near(t, fmt.Sprint("result ", i, " of ", k), got[i], want, 1e-5, 20)
	}
}

func TestPoolMatchesItsDefinition(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for i := range 200 {
			axes := r.window()
			if i%2 == 0 {
				axes = []shape.WindowAxis{windowAxis(r.between(2, 7), 2, 2, 1, 0, 0), windowAxis(r.between(2, 70), 2, 2, 1, 0, 0)}
			}
			p, err := NewPool(axes, false)
			if err != nil {
				t.Fatal(err)
			}
			planes := r.between(1, 3)
			x, dy := r.floats(planes*p.inSize), r.floats(planes*p.outSize)
			each(x, x, func(v float32) float32 { return float32(math.Round(float64(2 * v))) }) // for ties
			checkMaxPool(t, r, p, axes, planes, x, dy)
			checkAveragePool(t, r, p, axes, planes, x, dy)
		}
	})
}

// slidePlanes is slide over each plane in turn.
func slidePlanes(axes []shape.WindowAxis, planes int, visit func(out, in int)) {
	for plane := range planes {
		slide(axes, plane, 0, plane, func(out, _, in int) { visit(out, in) })
	}
}

func checkMaxPool(t *testing.T, r random, p *Pool, axes []shape.WindowAxis, planes int, x, dy []float32) {
	y, dx, indices, relu := r.floats(len(dy)), r.floats(len(x)), make([]int64, len(dy)), r.flip()
	p.Max(2, planes, y, x)
	p.MaxGrad(2, planes, dx, dy, x, relu)
	p.ArgMax(planes, indices, y, x)

	wantY, wantIndices := slices.Repeat([]float32{-infinity}, len(y)), slices.Repeat([]int64{-1}, len(y))
	slidePlanes(axes, planes, func(out, in int) {
		if x[in] > wantY[out] {
			wantY[out], wantIndices[out] = x[in], int64(in)
		}
	})
	wantDX := make([]float32, len(x))
	for out, in := range wantIndices {
		if wantY[out] > floorOf(relu) {
			wantDX[in] += dy[out]
		}
	}
	same(t, axes, y, wantY)
	near(t, axes, dx, wantDX, 1e-6, 1)
	if !slices.Equal(indices, wantIndices) {
		t.Fatalf("%v: the indices are %v, want %v", axes, indices, wantIndices)
	}

	poisoned := slices.Clone(x)
	poisoned[r.IntN(len(x))] = nan
	p.Max(1, planes, y, poisoned)
	slidePlanes(axes, planes, func(out, in int) { wantY[out] = max(wantY[out], poisoned[in]) })
	same(t, axes, y, wantY)
}

func checkAveragePool(t *testing.T, r random, p *Pool, axes []shape.WindowAxis, planes int, x, dy []float32) {
	y, dx := r.floats(len(dy)), r.floats(len(x))
	p.Average(2, planes, y, x)
	p.AverageGrad(2, planes, dx, dy)

	counts, wantY, wantDX := make([]float32, len(y)), make([]float32, len(y)), make([]float32, len(x))
	slidePlanes(axes, planes, func(out, in int) { counts[out], wantY[out] = counts[out]+1, wantY[out]+x[in] })
	slidePlanes(axes, planes, func(out, in int) { wantDX[in] += dy[out] / counts[out] })
	portable.div(wantY, wantY, counts)
	near(t, axes, y, wantY, 1e-6, 1)
	near(t, axes, dx, wantDX, 1e-6, 1)
}

func TestHugeWindowsAreRefused(t *testing.T) {
	const huge = 1 << 29
	for _, a := range []shape.WindowAxis{windowAxis(4, huge, 1, 1, huge, 0), windowAxis(4, 2, 1, huge, huge, 0)} {
		if _, err := NewPool([]shape.WindowAxis{a, a}, false); err == nil {
			t.Errorf("the window %+v was planned", a)
		}
	}
}

func BenchmarkConv(b *testing.B) {
	// Each is the groups, their channels in and out, the side of the image and window, the stride and the padding.
	for _, k := range [][7]int{
		{1, 1, 6, 28, 5, 1, 0}, {1, 6, 16, 12, 5, 1, 0}, {1, 1, 32, 28, 5, 1, 2}, {1, 32, 64, 14, 5, 1, 2},
		{1, 16, 16, 28, 3, 1, 1}, {1, 16, 32, 28, 3, 2, 1}, {1, 32, 32, 14, 3, 1, 1}, {1, 64, 64, 56, 3, 1, 1},
		{32, 1, 1, 112, 3, 1, 1}, {144, 1, 1, 56, 3, 2, 1}, {576, 1, 1, 7, 5, 1, 2}, {144, 1, 1, 56, 3, 1, 1},
		{24, 1, 1, 40, 3, 1, 1}, {96, 1, 1, 28, 3, 1, 1}, {32, 4, 4, 28, 3, 1, 1},
	} {
		const batch = 10
		a := windowAxis(k[3], k[4], k[5], 1, k[6], k[6])
		c, err := NewConv([]shape.WindowAxis{a, a}, k[0], k[1], k[2])
		if err != nil {
			b.Fatal(err)
		}
		r := newRandom(b)
		x, w, y := r.floats(batch*c.groups*c.in*c.inSize), r.floats(c.groups*c.out*c.filterSize()), r.floats(batch*c.groups*c.out*c.outSize)
		dx, dw := r.floats(len(x)), r.floats(len(w))
		for i, pass := range []func(){
			func() { c.Forward(1, batch, y, x, w, nil, false) },
			func() { c.GradInput(1, batch, dx, y, w) },
			func() { c.GradWeights(1, batch, dw, nil, y, x) },
		} {
			b.Run(fmt.Sprint(k, "/", passes[i]), func(b *testing.B) { measure(b, batch*len(w)*c.outSize, pass) })
		}
	}
}
