package kernel

// GradWeights sets dWeights, and dBias unless it is nil, to their gradients over a batch.
func (c *Conv) GradWeights(threads, batch int, dWeights, dBias, dy, x []float32) {
	if c.outSize == 0 || batch == 0 {
		clear(dWeights)
		clear(dBias)
		return
	}
	if c.depthwise != nil {
		c.depthwise.gradWeights(threads, batch, dWeights, dBias, dy, x)
		return
	}
	// The batch is cut into parts by its shape alone, each with sums of its own, so that the result
	// is the same on any number of threads.
	j := weightGradJob{Conv: c, batch: batch, dy: dy, x: x, withBias: dBias != nil, tiled: c.suitsTiles()}
	parts := min(maxPartials, partialsSize/j.sumsSize()+1, ceilDiv(batch*c.outSize, dotLength))
	j.perPart = ceilDiv(batch, parts)
	parts = ceilDiv(batch, j.perPart)

	w := newWorkspace()
	defer w.release()
	j.sums, j.pieces = w.zeros(parts*j.sumsSize()), newPieces(threads, parts*c.groups, c.in)
	grain := j.perTask * ProductGrain(j.perPart, c.out, c.filterSize(), c.outSize)
	ForWith(threads, parts*c.groups*j.perTask, grain, j, weightGradJob.run)
	total := j.sums[:j.sumsSize()]
	for part := 1; part < parts; part++ {
		Add(total, total, j.sums[part*len(total):])
	}
	for group := range c.groups {
		weights, bias := j.sumsOf(0, group)
		if to := exactly(dWeights[group*len(weights):], len(weights)); j.tiled {
			c.untile(to, weights)
		} else {
			copy(to, weights)
		}
		if j.withBias {
			copy(dBias[group*c.out:], bias)
		}
	}
}

// suitsTiles reports whether the output channels are enough to fill tiles, which are then faster
// than dot products even though they need the output's gradient transposed.
func (c *Conv) suitsTiles() bool { return c.out > 3*active.lanes/2 }

type weightGradJob struct {
	*Conv
	pieces
	batch, perPart  int
	withBias, tiled bool
	sums, dy, x     []float32
}

// sumsSize is the number of sums that a part of the batch has.
func (j *weightGradJob) sumsSize() int { return j.groups * j.groupSums() }

func (j *weightGradJob) groupSums() int { return roundUp(j.out*(j.filterSize()+1), lineFloats) }

func (j *weightGradJob) sumsOf(part, group int) (weights, bias []float32) {
	sums := j.sums[(part*j.groups+group)*j.groupSums():]
	return sums[:j.out*j.filterSize()], sums[j.out*j.filterSize():][:j.out]
}

func (j weightGradJob) run(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	// Dot products run over several small examples at once.
	together, unfoldedSize := 1, j.in*j.channelSize
	xSize, dySize := j.groups*j.in*j.inSize, j.groups*j.out*j.outSize
	var transposed []float32
	if j.tiled {
		transposed = w.floats(min(j.outSize, depthBlock) * roundUp(j.out, active.lanes))
	} else {
		together = max(min(ceilDiv(dotLength, j.outSize), residentSize/unfoldedSize, j.perPart), 1)
	}
	unfolded := w.zeros(together * unfoldedSize)
	for piece := lo; piece < hi; piece++ {
		task, first, count := j.at(piece)
		part, group := task/j.groups, task%j.groups
		weights, bias := j.sumsOf(part, group)
		for example, end := part*j.perPart, min((part+1)*j.perPart, j.batch); example < end; example += together {
			examples, dy := min(together, end-example), j.dy[example*dySize+group*j.out*j.outSize:]
			for i := range examples {
				j.unfold(unfolded[i*unfoldedSize:], j.x[(((example+i)*j.groups+group)*j.in+first)*j.inSize:], count)
			}
			next := example + examples
			w.ahead.expect(block(j.x[next*xSize:], 0, examples*xSize), block(j.dy[next*dySize:], 0, examples*dySize),
				float32(examples*j.groups)*j.products())
			if j.tiled {
				j.addByTiles(w, weights[first*j.sheets*j.out:], transposed, dy, unfolded, count)
			} else {
				j.addByDots(w, weights[first*len(j.taps):], dy, unfolded, count, examples)
			}
			if j.withBias && first == 0 {
				for i := range bias {
					sum, _ := active.channelMoments(exactly(dy[i*j.outSize:], reach(examples, dySize)+j.outSize), examples, j.outSize, dySize, 0)
					bias[i] += sum
				}
			}
		}
	}
}

// addByDots adds the gradient that some examples give some input channels' weights.
func (c *Conv) addByDots(w *workspace, weights, dy, unfolded []float32, channels, examples int) {
	d := dotting{
		m: c.out, c: RowMajor(weights, c.filterSize()), rows: rowTable{c.rows.offsets[:channels*len(c.taps)], c.rows.greatest},
		runs: examples, aRun: c.groups * c.out * c.outSize, bRun: c.in * c.channelSize,
	}
	for at := 0; at < c.outSize; at += d.length {
		d.a, d.b, d.length = RowMajor(dy[at:], c.outSize), unfolded[at:], min(dotLength, c.outSize-at)
		w.dotProducts(&d)
	}
}

// addByTiles is like addByDots for one example, with the weights laid out as
// [tap of the first axis][input channel][sheet][output channel].
func (c *Conv) addByTiles(w *workspace, weights, transposed, dy, unfolded []float32, channels int) {
	stride, depth := roundUp(c.out, active.lanes), evenBlock(c.outSize, depthBlock)
	for at := 0; at < c.outSize; at += depth {
		terms := min(depth, c.outSize-at)
		Copy(RowMajor(transposed, stride), RowMajor(dy[at:], c.outSize).T(), terms, c.out)
		t := tiling{m: channels * c.sheets, n: c.out, b: transposed, rows: w.evenly(terms, stride)}
		for tap := range c.axes[0].Kernel {
			t.a = RowMajor(unfolded[int(c.taps[tap*c.sheets])+at:], c.sheetSize)
			t.c = RowMajor(weights[tap*c.in*c.sheets*c.out:], c.out)
			t.seed = t.c
			w.multiply(&t)
		}
	}
}

// untile turns a group's weights from the layout of addByTiles into the usual one.
func (c *Conv) untile(weights, tiled []float32) {
	for tap := range c.axes[0].Kernel {
		for channel := range c.in {
			to := RowMajor(weights[channel*len(c.taps)+tap*c.sheets:], c.filterSize())
			Copy(to, RowMajor(tiled[(tap*c.in+channel)*c.sheets*c.out:], c.out).T(), c.out, c.sheets)
		}
	}
}
