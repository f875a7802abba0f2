package kernel

// suitsTurning reports whether to compute Cᵀ = Bᵀ·Aᵀ. That transposes A and C in place of B, which
// pays for a small batch and a large layer, if the batch fills the vectors.
func (p *Product) suitsTurning() bool {
	const emptyLanesIn = 10
	padded := roundUp(p.M, active.lanes)
	return p.A.ColStride == 1 && p.B.RowStride == 1 && p.B.ColStride != 1 && !p.Accumulate &&
		padded >= 2*active.lanes && padded-p.M <= p.M/emptyLanesIn &&
		padded <= residentSize/depthBlock && float64(p.M)*float64(p.K+p.N) < 2*float64(p.K)*float64(p.N)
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
	// All of A is best met at once. Where it does not fit in the cache, more columns share each part.
	depth, width := evenBlock(p.K, residentSize/stride), thinRows
	if depth < p.K {
		width = operandBlock / stride
	} else if p.B.ColStride == p.K {
		later := p.B.Data[lo*p.K : hi*p.K]
		w.ahead.expect(later[min(len(active.tiles)*p.K, len(later)):], nil, float32(len(later))*float32(p.M))
	}
	t := tiling{n: p.M, c: RowMajor(w.floats(width*stride), stride)}
	for j := lo; j < hi; j += t.m {
		if t.m, t.seed = min(width, hi-j), (Matrix{}); p.Bias != nil {
			t.seed = Matrix{p.Bias[j:], 1, 0}
		}
		for k := 0; k < p.K; k += depth {
			t.a, t.b, t.rows = p.B.at(k, j).T(), p.turnedA[k*stride:], w.evenly(min(depth, p.K-k), stride)
			t.relu = p.Relu && k+depth >= p.K
			w.multiply(&t)
			t.seed = t.c
		}
		Copy(p.C.at(0, j), t.c.T(), p.M, t.m)
	}
}
