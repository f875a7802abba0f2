package kernel

// backward is the plan for a convolution's input gradient. Each phase of the unfolded gradient is a
// product of weights with views of the output gradient, shifted the other way.
type backward struct {
	// The output gradient is laid out with margin zeros before each channel, and after the last.
	margin, channelStride int
	// views has, for each phase, a row for each output channel and tap.
	views []rowTable
}

func newBackward(u *unfolding, channels int) backward {
	var b backward
	for _, p := range u.phases {
		b.margin = max(b.margin, p.skips[len(p.skips)-1]*u.line)
	}
	b.channelStride = roundUp(u.outSize+b.margin, lineFloats)
	for _, p := range u.phases {
		var offsets []int32
		for channel := range channels {
			for _, skip := range p.skips {
				offsets = append(offsets, int32(b.margin+channel*b.channelStride+(p.first-skip)*u.line))
			}
		}
		b.views = append(b.views, tableOf(offsets))
	}
	return b
}

// GradInput sets dx to the gradient of a batch of inputs, given that of the outputs.
func (c *Conv) GradInput(threads, batch int, dx, dy, weights []float32) {
	if c.outSize == 0 {
		clear(dx)
		return
	}
	if d := c.depthwise; d != nil {
		ForWith(threads, batch*d.bundles(), d.grain(1), depthwiseJob{depthwise: d, x: dx, y: dy, weights: weights}, depthwiseJob.gradInput)
		return
	}
	w := newWorkspace()
	defer w.release()
	job := inputGradJob{c, newPieces(threads, batch*c.groups, c.in), dx, dy, c.byPhase(w, weights)}
	grain := job.perTask * ProductGrain(c.out, c.filterSize(), c.outSize)
	ForWith(threads, batch*c.groups*job.perTask, grain, job, inputGradJob.run)
}

// byPhase reorders the weights as [phase][output channel][tap of the phase][input channel][sheet].
func (c *Conv) byPhase(w *workspace, weights []float32) []float32 {
	filters, row := c.groups*c.out, c.in*c.sheets
	weights = exactly(weights, filters*c.filterSize())
	packed := w.floats(len(weights))
	rest := packed
	for _, p := range c.phases {
		for i, tap := range p.taps {
			active.copyRows(rest[i*row:], weights[tap*c.sheets:], filters, c.in, c.sheets,
				len(p.taps)*row, c.filterSize(), c.sheets, len(c.taps))
		}
		rest = rest[filters*len(p.taps)*row:]
	}
	return packed
}

type inputGradJob struct {
	*Conv
	pieces
	dx, dy, weights []float32
}

func (j inputGradJob) run(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	padded := w.zeros(j.back.margin + j.out*j.back.channelStride)
	unfolded := w.floats(j.in * j.channelSize)
	row := j.in * j.sheets
	for piece := lo; piece < hi; piece++ {
		image, first, count := j.at(piece)
		Copy(RowMajor(padded[j.back.margin:], j.back.channelStride), RowMajor(j.dy[image*j.out*j.outSize:], j.outSize), j.out, j.outSize)
		j.expect(w, j.dx, j.dy, image+1)
		weights := j.weights
		for i := range j.phases {
			p := &j.phases[i]
			groupSize := j.out * len(p.taps) * row
			if p.first < p.last {
				w.multiplyViews(tiling{
					m: count * j.sheets, n: (p.last - p.first) * j.line, b: padded, rows: j.back.views[i],
					a: RowMajor(weights[image%j.groups*groupSize+first*j.sheets:], row).T(),
					c: RowMajor(unfolded[(p.start+p.first)*j.line:], j.sheetSize),
				}, j.out)
			}
			weights = weights[j.groups*groupSize:]
		}
		j.fold(j.dx[(image*j.in+first)*j.inSize:], unfolded, count)
	}
}
