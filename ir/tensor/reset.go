package tensor

// Reset makes t describe other data, so that a pool can reuse the Tensor itself. It checks nothing:
// data must be aligned and fill the shape, and nobody else may still hold t.
func (t *Tensor) Reset(dtype DType, shape []int, data []byte) { *t = Tensor{dtype, shape, data} }
