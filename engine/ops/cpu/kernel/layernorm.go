package kernel

// LayerNorm gives each row, which is as long as Scale, a mean of zero and a variance of one, and
// then scales and shifts its elements.
type LayerNorm struct {
	Scale, Bias []float32
	Epsilon     float32
}

// moments finds each row's mean, and the factor that gives it a variance of one.
func (l LayerNorm) moments(means, factors, x []float32) (rows, n int) {
	n = len(l.Scale)
	rows = rowsIn(x, n)
	active.rowMoments(exactly(means, rows), exactly(factors, rows), x, rows, n, 1/float32(n), l.Epsilon)
	return rows, n
}

// layerNormJob is either pass. Backward's result is dx, and its sums are those of each part.
type layerNormJob struct {
	LayerNorm
	result, dy, x, means, factors, sums []float32
	perPart                             int
}

// Forward sets y, and for each row its mean and the inverse of its deviation.
func (l LayerNorm) Forward(threads int, y, means, factors, x []float32) {
	job := layerNormJob{LayerNorm: l, result: y, x: exactly(x, len(y)), means: means, factors: factors}
	ForWith(threads, rowsIn(y, len(l.Scale)), ElementGrain(len(l.Scale)), job, func(j layerNormJob, lo, hi int) {
		x, means, factors := j.x[lo*len(j.Scale):hi*len(j.Scale)], j.means[lo:], j.factors[lo:]
		rows, n := j.moments(means, factors, x)
		active.layerNorm(j.result[lo*n:], x, means, factors, j.Scale, exactly(j.Bias, n), rows, n)
	})
}

// Backward sets the gradients of x, of the scale and of the bias. It does not read Bias.
func (l LayerNorm) Backward(threads int, dx, dScale, dBias, dy, x []float32) {
	w := newWorkspace()
	defer w.release()
	// The shape alone cuts the rows into parts, so that threads do not change the sums.
	rows, n := rowsIn(dx, len(l.Scale)), len(l.Scale)
	job := layerNormJob{LayerNorm: l, result: dx, dy: exactly(dy, len(dx)), x: exactly(x, len(dx)), means: w.floats(rows), factors: w.floats(rows)}
	job.perPart = max(ceilDiv(rows, maxPartials), ElementGrain(n))
	parts := ceilDiv(rows, job.perPart)
	job.sums = w.zeros(parts * 2 * n)
	ForWith(threads, parts, 1, job, func(j layerNormJob, lo, hi int) {
		for part := lo; part < hi; part++ {
			first := part * j.perPart
			x, means, factors := block(j.x, part, j.perPart*len(j.Scale)), j.means[first:], j.factors[first:]
			rows, n := j.moments(means, factors, x)
			sums := j.sums[part*2*n:]
			active.layerNormGrad(j.result[first*n:], sums, sums[n:], j.dy[first*n:], x, means, factors, j.Scale, rows, n, 1/float32(n))
		}
	})
	total := w.floats(2 * n)
	SumRows(total, job.sums)
	copy(exactly(dScale, n), total)
	copy(exactly(dBias, n), total[n:])
}
