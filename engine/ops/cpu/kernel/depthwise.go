package kernel

import "bbnode/ir/shape"

// gatherWays is the number of sums that the loop gatherProducts makes at a time.
const gatherWays = 5

// depthwise is the plan of a convolution in which each channel has a filter to itself. As a product
// that would have one short row. So a bundle of channels is transposed to have one in each lane, and
// a tap is then one multiplication of vectors, whatever the window's shape.
type depthwise struct {
	channels, inSize, outSize int
	// The padded input has paddedSize vectors. Its lines, of that width, start at lines.
	paddedSize, width int
	lines             []int32
	// An output's tap lies at the sum of their entries here, in elements. Beyond their lengths, both
	// have zeros up to a multiple of gatherWays.
	outputs, taps []int32
}

// newDepthwise gives nil where the channels would leave most lanes empty, or the planes are
// large: a bundle would then leave the cache, and products of one long row are faster.
func newDepthwise(axes []shape.WindowAxis, channels int) *depthwise {
	last := len(axes) - 1
	d := &depthwise{channels: channels, inSize: 1, paddedSize: 1, width: axes[last].In}
	d.lines, d.outputs, d.taps = []int32{0}, []int32{0}, []int32{0}
	for i, a := range axes {
		size := max(a.PadBefore+a.In, (a.Out-1)*a.Stride+(a.Kernel-1)*a.Dilation+1)
		if 2*channels <= active.lanes || min(a.In, a.Out) < 1 || size > depthwiseSize/active.lanes/d.paddedSize {
			return nil
		}
		d.inSize, d.paddedSize = d.inSize*a.In, d.paddedSize*size
		if i == last {
			a.In = 1
		}
		d.lines = spread(d.lines, size, a.PadBefore, a.In, 1)
		d.outputs = spread(d.outputs, size, 0, a.Out, a.Stride)
		d.taps = spread(d.taps, size, 0, a.Kernel, a.Dilation)
	}
	if d.outSize = len(d.outputs); d.outSize > depthwiseOutputs {
		return nil
	}
	return d
}

// spread adds an axis of that size to a table of places, with count places that lie step apart.
func spread(places []int32, size, first, count, step int) []int32 {
	next := make([]int32, 0, roundUp(len(places)*count, gatherWays))
	for _, place := range places {
		for i := range count {
			next = append(next, place*int32(size)+int32((first+i*step)*active.lanes))
		}
	}
	return next
}

// depthwiseJob is one of the three passes. Its tasks are the bundles of each example, or of each
// part of the batch.
type depthwiseJob struct {
	*depthwise
	// x and y may be gradients.
	x, y, weights, bias []float32
	relu                bool
	batch, perPart      int
}

func (d *depthwise) bundles() int { return ceilDiv(d.channels, active.lanes) }

func (d *depthwise) grain(examples int) int {
	return ElementGrain(examples, d.outSize, len(d.taps))
}

// bundle gives the example or part that a task belongs to, its first channel and their number.
func (d *depthwise) bundle(task int) (example, first, count int) {
	first = task % d.bundles() * active.lanes
	return task / d.bundles(), first, min(active.lanes, d.channels-first)
}

// inLanes views vectors as a row for each lane.
func inLanes(vectors []float32) Matrix { return RowMajor(vectors, active.lanes).T() }

// planes views an example's channels from first on as rows of that size.
func (d *depthwise) planes(data []float32, example, first, size int) Matrix {
	return RowMajor(data[(example*d.channels+first)*size:], size)
}

// pad leaves the padding as it is, so a buffer needs clearing only once.
func (d *depthwise) pad(padded, spare []float32, x Matrix, count int) {
	size := d.width * active.lanes
	for first := 0; first < len(d.lines); first += d.linesAtOnce() {
		lines := d.lines[first:min(first+d.linesAtOnce(), len(d.lines))]
		Copy(inLanes(spare), x.at(0, first*d.width), count, len(lines)*d.width)
		for i, line := range lines {
			copy(padded[line:], spare[i*size:][:size])
		}
	}
}

// unpad undoes pad.
func (d *depthwise) unpad(x Matrix, spare, padded []float32, count int) {
	size := d.width * active.lanes
	for first := 0; first < len(d.lines); first += d.linesAtOnce() {
		lines := d.lines[first:min(first+d.linesAtOnce(), len(d.lines))]
		for i, line := range lines {
			copy(spare[i*size:][:size], padded[line:])
		}
		Copy(x.at(0, first*d.width), inLanes(spare), count, len(lines)*d.width)
	}
}

func (d *depthwise) linesAtOnce() int { return ceilDiv(depthwiseBlock, d.width) }

// spare is room for a block of outputs, or for the lines that pad takes at once.
func (d *depthwise) spare(w *workspace) []float32 {
	return w.zeros(d.linesAtOnce() * d.width * active.lanes)
}

// gather sets a vector for each place to the seed plus the sum of factors times the padded input at
// the offsets from that place. The sums need room for a multiple of gatherWays.
func (w *workspace) gather(sums, seed, factors, padded []float32, places, offsets []int32, floor float32) {
	places = places[:roundUp(len(places), gatherWays)]
	ahead, step := w.ahead.take(len(places)*len(offsets), 1)
	active.gatherProducts(exactly(sums, len(places)*active.lanes), exactly(seed, active.lanes),
		exactly(factors, len(offsets)*active.lanes), padded, places, offsets, ahead, step, floor)
}

// expect has the products of one bundle fetch the planes of a later one.
func (j *depthwiseJob) expect(w *workspace, example, first int) {
	later := func(data []float32, size int) []float32 {
		return block(data[min((example*j.channels+first)*size, len(data)):], 0, active.lanes*size)
	}
	w.ahead.expect(later(j.x, j.inSize), later(j.y, j.outSize), float32(j.outSize*len(j.taps)))
}

func (j depthwiseJob) forward(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	lanes, taps := active.lanes, len(j.taps)
	padded, filters, bias := w.zeros(j.paddedSize*lanes), w.zeros(taps*lanes), w.zeros(lanes)
	sums := j.spare(w)
	for task := lo; task < hi; task++ {
		example, first, count := j.bundle(task)
		Copy(inLanes(filters), j.planes(j.weights, 0, first, taps), count, taps)
		if j.bias != nil {
			copy(bias, j.bias[first:first+count])
		}
		j.pad(padded, sums, j.planes(j.x, example, first, j.inSize), count)
		j.expect(w, example, first+count)
		y := j.planes(j.y, example, first, j.outSize)
		for at := 0; at < j.outSize; at += depthwiseBlock {
			places := j.outputs[at:min(at+depthwiseBlock, j.outSize)]
			w.gather(sums, bias, filters, padded, places, j.taps, floorOf(j.relu))
			Copy(y.at(0, at), inLanes(sums), count, len(places))
		}
	}
}

func (j depthwiseJob) gradInput(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	lanes, taps := active.lanes, len(j.taps)
	padded, filters, turned := w.floats(j.paddedSize*lanes), w.zeros(taps*lanes), j.spare(w)
	for task := lo; task < hi; task++ {
		example, first, count := j.bundle(task)
		Copy(inLanes(filters), j.planes(j.weights, 0, first, taps), count, taps)
		clear(padded)
		j.expect(w, example, first+count)
		dx, dy := j.planes(j.x, example, first, j.inSize), j.planes(j.y, example, first, j.outSize)
		for at := 0; at < j.outSize; at += depthwiseBlock {
			places := j.outputs[at:min(at+depthwiseBlock, j.outSize)]
			Copy(inLanes(turned), dy.at(0, at), count, len(places))
			ahead, step := w.ahead.take(len(places)*taps, 1)
			active.scatterProducts(padded, filters, turned, places, j.taps, ahead, step)
		}
		j.unpad(dx, turned, padded, count)
	}
}

// gradWeights sets dWeights and dBias. As in [Conv.GradWeights], the batch's shape alone cuts it.
func (d *depthwise) gradWeights(threads, batch int, dWeights, dBias, dy, x []float32) {
	w := newWorkspace()
	defer w.release()
	j := depthwiseJob{depthwise: d, x: x, y: dy, batch: batch, perPart: ceilDiv(batch, maxPartials)}
	parts, taps := ceilDiv(batch, j.perPart), len(d.taps)
	bundleSize := (taps + 1) * active.lanes
	j.weights = w.zeros(parts * d.bundles() * bundleSize)
	ForWith(threads, parts*d.bundles(), d.grain(j.perPart), j, depthwiseJob.addGradients)
	total := w.floats(d.bundles() * bundleSize)
	SumRows(total, j.weights)
	for bundle := range d.bundles() {
		_, first, count := d.bundle(bundle)
		sums := total[bundle*bundleSize:]
		Copy(d.planes(dWeights, 0, first, taps), inLanes(sums), count, taps)
		if dBias != nil {
			copy(dBias[first:first+count], sums[taps*active.lanes:])
		}
	}
}

// addGradients adds to j.weights, for each task, a vector for each tap and one for the bias.
func (j depthwiseJob) addGradients(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	lanes, size := active.lanes, len(j.taps)*active.lanes
	padded, turned := w.zeros(j.paddedSize*lanes), j.spare(w)
	sums, zero := w.floats(size+gatherWays*lanes), w.zeros(lanes)
	for task := lo; task < hi; task++ {
		part, first, count := j.bundle(task)
		total := j.weights[task*(size+lanes):]
		for example := part * j.perPart; example < min((part+1)*j.perPart, j.batch); example++ {
			j.pad(padded, turned, j.planes(j.x, example, first, j.inSize), count)
			j.expect(w, example+1, first)
			dy := j.planes(j.y, example, first, j.outSize)
			for at := 0; at < j.outSize; at += depthwiseBlock {
				offsets := j.outputs[at:min(at+depthwiseBlock, j.outSize)]
				Copy(inLanes(turned), dy.at(0, at), count, len(offsets))
				w.gather(sums, zero, turned, padded, j.taps, offsets, floorOf(false))
				Add(total[:size], total, sums)
			}
			for channel := range count {
				total[size+channel] += Sum(dy.from(channel, 0)[:j.outSize])
			}
		}
	}
}
