package kernel

import (
	"math"

	"bbnode/ir/shape"
)

// Pool slides a window over planes of one shape: the channels of a batch, one after the other. It
// is safe for concurrent use. No result of its methods may overlap an input.
type Pool struct {
	*unfolding
	// shares has, for each output, one over the number of elements that it is the average of.
	shares []float32
	// squares is set if the windows are squares of four that lie side by side.
	squares bool
}

// NewPool plans a pooling. With countPadding, an average counts the padding as zeros.
func NewPool(axes []shape.WindowAxis, countPadding bool) (*Pool, error) {
	u, err := newUnfolding(axes, 1)
	if err != nil {
		return nil, err
	}
	p := &Pool{unfolding: u, shares: []float32{1}, squares: len(axes) == 2}
	for _, a := range axes {
		p.squares = p.squares && a.Kernel == 2 && a.Stride == 2 && a.Dilation == 1 && a.PadBefore == 0 && a.Out == a.In/2
		start, size := -a.PadBefore, a.In
		if countPadding {
			start, size = 0, a.PadBefore+a.In+a.PadAfter
		}
		shares := make([]float32, 0, len(p.shares)*a.Out)
		for _, share := range p.shares {
			for o := range a.Out {
				first, last := inside(a.Kernel, a.Dilation, start+o*a.Stride, size)
				shares = append(shares, share/float32(last-first))
			}
		}
		p.shares = shares
	}
	return p, nil
}

// poolJob has a result and an input of each size, though no pooling needs all four.
type poolJob struct {
	*Pool
	dx, x, y, dy []float32
	relu         bool
}

func (p *Pool) run(threads, planes int, job poolJob, body func(poolJob, int, int)) {
	if job.Pool = p; p.outSize == 0 {
		clear(job.dx)
		return
	}
	ForWith(threads, planes, ElementGrain(p.outSize, len(p.taps)), job, body)
}

// inputs and outputs are the planes from lo to before hi.
func (p *Pool) inputs(x []float32, lo, hi int) []float32 {
	return exactly(x[lo*p.inSize:], (hi-lo)*p.inSize)
}

func (p *Pool) outputs(y []float32, lo, hi int) []float32 {
	return exactly(y[lo*p.outSize:], (hi-lo)*p.outSize)
}

// view is what a tap sees of an unfolded plane.
func (p *Pool) view(unfolded []float32, tap int32) []float32 { return unfolded[tap:][:p.outSize] }

// padded is room for an unfolded plane with that padding.
func (p *Pool) padded(w *workspace, padding float64) []float32 {
	unfolded := w.floats(p.channelSize)
	Fill(unfolded, float32(padding))
	return unfolded
}

// reduce unfolds the plane x, and combines the views of all taps into y.
func (p *Pool) reduce(y, unfolded, x []float32, combine func(dst, x, y []float32)) {
	p.unfold(unfolded, x, 1)
	copy(y, p.view(unfolded, p.taps[0]))
	for _, tap := range p.taps[1:] {
		combine(y, y, p.view(unfolded, tap))
	}
}

// Average sets y to the mean of each window.
func (p *Pool) Average(threads, planes int, y, x []float32) {
	p.run(threads, planes, poolJob{y: y, x: x}, func(j poolJob, lo, hi int) {
		w := newWorkspace()
		defer w.release()
		unfolded := j.padded(w, 0)
		for i := lo; i < hi; i++ {
			y := j.outputs(j.y, i, i+1)
			j.reduce(y, unfolded, j.inputs(j.x, i, i+1), Add)
			Mul(y, y, j.shares)
		}
	})
}

// AverageGrad takes dy back through [Pool.Average].
func (p *Pool) AverageGrad(threads, planes int, dx, dy []float32) {
	p.run(threads, planes, poolJob{dx: dx, dy: dy}, func(j poolJob, lo, hi int) {
		w := newWorkspace()
		defer w.release()
		unfolded, share := w.floats(j.channelSize), w.floats(j.outSize)
		for i := lo; i < hi; i++ {
			Mul(share, j.outputs(j.dy, i, i+1), j.shares)
			clear(unfolded)
			for _, tap := range j.taps {
				Axpy(j.view(unfolded, tap), share, 1)
			}
			j.fold(j.inputs(j.dx, i, i+1), unfolded, 1)
		}
	})
}

// stack is how many of the planes from lo to before hi can pass for one tall plane of squares.
func (p *Pool) stack(lo, hi int) int {
	if p.axes[0].In%2 == 0 {
		return hi - lo
	}
	return 1
}

// Max sets y to the greatest element of each window, or to NaN if it holds one.
func (p *Pool) Max(threads, planes int, y, x []float32) {
	job := poolJob{y: y, x: x}
	if p.squares {
		p.run(threads, planes, job, func(j poolJob, lo, hi int) {
			for n := j.stack(lo, hi); lo < hi; lo += n {
				active.maxOfSquares(j.outputs(j.y, lo, lo+n), j.inputs(j.x, lo, lo+n), n*j.axes[0].Out, j.line, j.axes[1].In)
			}
		})
		return
	}
	p.run(threads, planes, job, func(j poolJob, lo, hi int) {
		w := newWorkspace()
		defer w.release()
		unfolded := j.padded(w, math.Inf(-1))
		for i := lo; i < hi; i++ {
			j.reduce(j.outputs(j.y, i, i+1), unfolded, j.inputs(j.x, i, i+1), Max)
		}
	})
}

// MaxGrad gives each element of dy to the first maximum of its window in x. With relu, it also
// goes back through a ReLU that gave x.
func (p *Pool) MaxGrad(threads, planes int, dx, dy, x []float32, relu bool) {
	job := poolJob{dx: dx, dy: dy, x: x, relu: relu}
	if p.squares {
		p.run(threads, planes, job, func(j poolJob, lo, hi int) {
			if j.inSize != 4*j.outSize {
				clear(j.inputs(j.dx, lo, hi))
			}
			for n := j.stack(lo, hi); lo < hi; lo += n {
				active.maxOfSquaresGrad(j.inputs(j.dx, lo, lo+n), j.outputs(j.dy, lo, lo+n), j.inputs(j.x, lo, lo+n),
					n*j.axes[0].Out, j.line, j.axes[1].In, floorOf(j.relu))
			}
		})
		return
	}
	p.run(threads, planes, job, func(j poolJob, lo, hi int) {
		w := newWorkspace()
		defer w.release()
		unfolded, claimed := j.padded(w, math.Inf(-1)), w.floats(j.channelSize)
		y, pending := w.floats(j.outSize), w.floats(j.outSize)
		for i := lo; i < hi; i++ {
			j.reduce(y, unfolded, j.inputs(j.x, i, i+1), Max)
			if copy(pending, j.outputs(j.dy, i, i+1)); j.relu {
				ReluGrad(pending, pending, y)
			}
			clear(claimed)
			for _, tap := range j.taps {
				active.claim(j.view(claimed, tap), pending, j.view(unfolded, tap), y)
			}
			j.fold(j.inputs(j.dx, i, i+1), claimed, 1)
		}
	})
}

// ArgMax sets each index to where in x the first element of its window lies that is the result y
// of [Pool.Max], or to -1 if the window holds only padding.
func (p *Pool) ArgMax(planes int, indices []int64, y, x []float32) {
	if p.outSize == 0 {
		return
	}
	w := newWorkspace()
	defer w.release()
	// Unfolding only moves bits, so it can move each element's position plus one.
	unfolded, positions, count := w.floats(p.channelSize), w.zeros(p.channelSize), w.floats(p.inSize)
	for i := range count {
		count[i] = math.Float32frombits(uint32(i + 1))
	}
	p.unfold(positions, count, 1)
	for plane := range planes {
		p.unfold(unfolded, p.inputs(x, plane, plane+1), 1)
		for o, most := range p.outputs(y, plane, plane+1) {
			index := int64(-1)
			for _, tap := range p.taps {
				position, v := math.Float32bits(positions[int(tap)+o]), unfolded[int(tap)+o]
				if position != 0 && (v == most || math.IsNaN(float64(v))) {
					index = int64(plane*p.inSize) + int64(position) - 1
					break
				}
			}
			indices[plane*p.outSize+o] = index
		}
	}
}
