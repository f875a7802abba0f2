package kernel

import "math"

// BatchNorm normalizes each channel of a [Batch, len(Scale), Size] array. It finishes one channel
// before the next, so that all passes but the first find it in the cache.
type BatchNorm struct {
	Batch, Size int
	Scale, Bias []float32
	// Mean and Variance are the statistics to normalize by. In training they are those of the
	// batch instead, and Forward writes them here.
	Mean, Variance []float32
	Training       bool
	Epsilon        float32
}

// BatchNormGrad is the results of [BatchNorm.Backward]. Residual may be nil.
type BatchNormGrad struct{ X, Scale, Bias, Residual []float32 }

// stride is the distance between the rows of a channel.
func (b *BatchNorm) stride() int { return len(b.Scale) * b.Size }

// channel is x from the first row of channel c to its last, or nil if x is.
func (b *BatchNorm) channel(x []float32, c int) []float32 {
	if x == nil {
		return nil
	}
	return exactly(x[c*b.Size:], reach(b.Batch, b.stride())+b.Size)
}

// moments gives a channel's mean and variance, from the distances to a centre.
func (b *BatchNorm) moments(x []float32, centre float32) (mean, variance float32) {
	sum, squares := active.channelMoments(x, b.Batch, b.Size, b.stride(), centre)
	count := float32(b.Batch * b.Size)
	offset := sum / count
	return centre + offset, max(squares/count-offset*offset, 0)
}

// statistics gives the mean and variance of channel c, and the factor that makes the variance one.
func (b *BatchNorm) statistics(x []float32, c int) (mean, variance, factor float32) {
	if b.Training {
		// Far from the centre the variance cancels, and takes another pass about the mean.
		if mean, variance = b.moments(x, 0); !(mean*mean <= variance) {
			mean, variance = b.moments(x, mean)
		}
	} else {
		mean, variance = b.Mean[c], b.Variance[c]
	}
	return mean, variance, float32(1 / math.Sqrt(float64(variance+b.Epsilon)))
}

// Forward sets y, which may be x, to the normalized x, plus the residual unless that is nil, through
// a ReLU if asked.
func (b BatchNorm) Forward(threads int, y, x, residual []float32, relu bool) {
	if len(y) == 0 {
		return
	}
	if b.isTable() {
		t := newTurntable(&b)
		defer t.release()
		turnedY := t.room(y)
		b.Forward(threads, turnedY, t.turned(x), t.turned(residual), relu)
		t.restore(y, turnedY)
		return
	}
	type job struct {
		BatchNorm
		y, x, residual []float32
		floor          float32
	}
	grain := ElementGrain(b.Batch, b.Size)
	ForWith(threads, len(b.Scale), grain, job{b, y, exactly(x, len(y)), residual, floorOf(relu)}, func(j job, lo, hi int) {
		for c := lo; c < hi; c++ {
			x := j.channel(j.x, c)
			mean, variance, factor := j.statistics(x, c)
			if j.Training {
				j.Mean[c], j.Variance[c] = mean, variance
			}
			active.channelAffine(j.channel(j.y, c), x, j.channel(j.residual, c), j.Batch, j.Size, j.stride(),
				mean, factor*j.Scale[c], 1, j.Bias[c], j.floor)
		}
	})
}

// Backward sets the gradients. If Forward ended in a ReLU, y is its result, and else nil. It does
// not read Bias, nor in training Mean and Variance.
func (b BatchNorm) Backward(threads int, d BatchNormGrad, dy, x, y []float32) {
	if len(d.X) == 0 {
		clear(d.Scale)
		clear(d.Bias)
		return
	}
	if b.isTable() {
		t, turned := newTurntable(&b), d
		defer t.release()
		turned.X, turned.Residual = t.room(d.X), t.room(d.Residual)
		b.Backward(threads, turned, t.turned(dy), t.turned(x), t.turned(y))
		t.restore(d.X, turned.X)
		t.restore(d.Residual, turned.Residual)
		return
	}
	if y == nil {
		copy(d.Residual, dy)
	}
	type job struct {
		BatchNorm
		d        BatchNormGrad
		dy, x, y []float32
	}
	grain := ElementGrain(b.Batch, b.Size)
	ForWith(threads, len(b.Scale), grain, job{b, d, exactly(dy, len(d.X)), exactly(x, len(d.X)), y}, func(j job, lo, hi int) {
		for c := lo; c < hi; c++ {
			j.backward(c, &j.d, j.channel(j.dy, c), j.channel(j.x, c), j.channel(j.y, c))
		}
	})
}

func (b *BatchNorm) backward(c int, d *BatchNormGrad, dy, x, y []float32) {
	dx := b.channel(d.X, c)
	gated := dx
	if d.Residual != nil {
		gated = b.channel(d.Residual, c)
	}
	mean, _, factor := b.statistics(x, c)
	sum, along := active.channelGradSums(gated, dy, y, x, b.Batch, b.Size, b.stride(), mean)
	if y != nil {
		dy = gated
	}
	d.Scale[c], d.Bias[c] = along*factor, sum

	gain := factor * b.Scale[c]
	var slope, level float32
	if b.Training {
		share := -gain / float32(b.Batch*b.Size)
		slope, level = share*along*factor*factor, share*sum
	}
	active.channelAffine(dx, x, dy, b.Batch, b.Size, b.stride(), mean, slope, gain, level, floorOf(false))
}

// isTable reports whether a channel is a column of single numbers, which would fill no vector.
func (b *BatchNorm) isTable() bool { return b.Size == 1 && b.Batch > 1 }

// turntable transposes tables into scratch memory and back. Nil stays nil.
type turntable struct {
	*workspace
	rows, cols int
}

// newTurntable also changes b to suit the transposed tables: one example with long channels.
func newTurntable(b *BatchNorm) turntable {
	t := turntable{newWorkspace(), b.Batch, len(b.Scale)}
	b.Batch, b.Size = 1, b.Batch
	return t
}

func (t turntable) room(table []float32) []float32 {
	if table == nil {
		return nil
	}
	return t.floats(t.rows * t.cols)
}

func (t turntable) turned(table []float32) []float32 {
	turned := t.room(table)
	if table != nil {
		Copy(RowMajor(turned, t.rows).T(), RowMajor(table, t.cols), t.rows, t.cols)
	}
	return turned
}

func (t turntable) restore(table, turned []float32) {
	if table != nil {
		Copy(RowMajor(table, t.cols), RowMajor(turned, t.rows).T(), t.rows, t.cols)
	}
}
