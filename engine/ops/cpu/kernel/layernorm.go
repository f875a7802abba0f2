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

// Forward sets y, and for each row its mean and the inverse of its deviation.
func (l LayerNorm) Forward(y, means, factors, x []float32) {
	rows, n := l.moments(means, factors, exactly(x, len(y)))
	active.layerNorm(y, x, means, factors, l.Scale, exactly(l.Bias, n), rows, n)
}

// Backward sets the gradients of x, of the scale and of the bias. It does not read Bias.
func (l LayerNorm) Backward(dx, dScale, dBias, dy, x []float32) {
	w := newWorkspace()
	defer w.release()
	rows := rowsIn(dx, len(l.Scale))
	means, factors := w.floats(rows), w.floats(rows)
	_, n := l.moments(means, factors, exactly(x, len(dx)))
	clear(exactly(dScale, n))
	clear(exactly(dBias, n))
	active.layerNormGrad(dx, dScale, dBias, exactly(dy, len(dx)), x, means, factors, l.Scale, rows, n, 1/float32(n))
}
