package kernel

// suitsTurning reports whether to compute Cᵀ = Bᵀ·Aᵀ. That transposes A and C in place of B, which
// pays for a small batch and a large layer, if the batch fills the vectors.
func (p *Product) suitsTurning() bool {
	const emptyLanesIn = 10
	padded := roundUp(p.M, active.lanes)
	return p.A.ColStride == 1 && p.B.RowStride == 1 && p.B.ColStride != 1 && !p.Accumulate &&
		padded >= 2*active.lanes && padded-p.M <= p.M/emptyLanesIn &&
		p.K <= residentSize/padded && p.M/(1+p.K/p.N) < p.N
}

// turned reads B once and where it lies, a few columns at a time.
func (p *Product) turned(threads int) {
	w := newWorkspace()
	defer w.release()
	job := turnedJob{*p, w.floats(p.K * roundUp(p.M, active.lanes))}
	Copy(RowMajor(job.turnedA, roundUp(p.M, active.lanes)), p.A.T(), p.K, p.M)
	ForWith(threads, p.N, roundUp(ProductGrain(p.M, p.K), len(active.tiles)), job, turnedJob.run)
}

type turnedJob struct {
	Product
	turnedA []float32
}

func (p turnedJob) run(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	stride := roundUp(p.M, active.lanes)
	t := tiling{n: p.M, b: p.turnedA, rows: w.evenly(p.K, stride), c: RowMajor(w.floats(thinRows*stride), stride), relu: p.Relu}
	if p.B.ColStride == p.K {
		later := p.B.Data[lo*p.K : hi*p.K]
		w.ahead.expect(later[min(len(active.tiles)*p.K, len(later)):], nil, float32(len(later))*float32(p.M))
	}
	for j := lo; j < hi; j += t.m {
		t.m, t.a = min(thinRows, hi-j), p.B.at(0, j).T()
		if p.Bias != nil {
			t.seed = Matrix{p.Bias[j:], 1, 0}
		}
		w.multiply(&t)
		Copy(p.C.at(0, j), t.c.T(), p.M, t.m)
	}
}
