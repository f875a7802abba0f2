package kernel

import (
	"errors"
	"slices"

	"bbnode/ir/shape"
)

// Conv is a convolution of examples of one shape, in ONNX's layout. It is safe for concurrent use.
// No result of its methods may overlap an input.
type Conv struct {
	*unfolding
	// in and out are the channels of one group.
	groups, in, out int
	// rows has, for each weight of a filter, the view of an unfolded group that it multiplies.
	rows rowTable
	back backward
	// depthwise, unless it is nil, is a better plan, which does all the work.
	depthwise *depthwise
}

// NewConv plans a convolution whose groups each turn in channels into out.
func NewConv(axes []shape.WindowAxis, groups, in, out int) (*Conv, error) {
	if min(groups, in, out) < 1 {
		return nil, errors.New("a convolution needs at least one input and one output channel")
	}
	u, err := newUnfolding(axes, max(in, out))
	if err != nil {
		return nil, err
	}
	offsets := make([]int32, 0, in*len(u.taps))
	for channel := range in {
		for _, tap := range u.taps {
			offsets = append(offsets, int32(channel*u.channelSize)+tap)
		}
	}
	c := &Conv{unfolding: u, groups: groups, in: in, out: out, rows: tableOf(offsets), back: newBackward(u, out)}
	if in == 1 && out == 1 {
		c.depthwise = newDepthwise(axes, groups)
	}
	return c, nil
}

func tableOf(offsets []int32) rowTable { return newRowTable(offsets, int(slices.Max(offsets))) }

// filterSize is the number of weights for one output channel.
func (c *Conv) filterSize() int { return len(c.rows.offsets) }

// expect has the products for one image, which is a group of one example, fetch the input and the
// output of a later one.
func (c *Conv) expect(w *workspace, inputs, outputs []float32, image int) {
	w.ahead.expect(block(inputs, image, c.in*c.inSize), block(outputs, image, c.out*c.outSize), c.products())
}

// products is the number of multiplications for one image.
func (c *Conv) products() float32 { return float32(c.out*c.outSize) * float32(c.filterSize()) }

// pieces shares out tasks that each cover some channels. If there are fewer tasks than threads, it
// cuts them up by channel.
type pieces struct{ perTask, channels int }

func newPieces(threads, tasks, channels int) pieces {
	return pieces{min(ceilDiv(max(threads, 1), max(tasks, 1)), ceilDiv(channels, len(active.tiles))), channels}
}

// at gives the task of a piece, its first channel and its number of channels.
func (p pieces) at(piece int) (task, first, count int) {
	task, part := piece/p.perTask, piece%p.perTask
	first = part * p.channels / p.perTask
	return task, first, (part+1)*p.channels/p.perTask - first
}

// Forward sets y to the convolution of a batch of x, plus the bias unless that is nil, through a
// ReLU if asked.
func (c *Conv) Forward(threads, batch int, y, x, weights, bias []float32, relu bool) {
	if c.outSize == 0 {
		return
	}
	if d := c.depthwise; d != nil {
		job := depthwiseJob{depthwise: d, x: x, y: y, weights: weights, bias: bias, relu: relu}
		ForWith(threads, batch*d.bundles(), d.grain(1), job, depthwiseJob.forward)
		return
	}
	job := convJob{c, newPieces(threads, batch*c.groups, c.out), y, x, weights, bias, relu}
	grain := job.perTask * ProductGrain(c.out, c.filterSize(), c.outSize)
	ForWith(threads, batch*c.groups*job.perTask, grain, job, convJob.run)
}

type convJob struct {
	*Conv
	pieces
	y, x, weights, bias []float32
	relu                bool
}

func (j convJob) run(lo, hi int) {
	w := newWorkspace()
	defer w.release()
	unfolded := w.zeros(j.in * j.channelSize)
	for piece := lo; piece < hi; piece++ {
		image, first, count := j.at(piece)
		filter := image%j.groups*j.out + first
		j.unfold(unfolded, j.x[image*j.in*j.inSize:], j.in)
		j.expect(w, j.x, j.y, image+1)
		t := tiling{
			m: count, n: j.outSize, b: unfolded, rows: j.rows, relu: j.relu,
			a: RowMajor(j.weights[filter*j.filterSize():], j.filterSize()),
			c: RowMajor(j.y[(image*j.out+first)*j.outSize:], j.outSize),
		}
		if j.bias != nil {
			t.seed = Matrix{j.bias[filter:], 1, 0}
		}
		w.multiplyViews(t, j.in*j.sheets)
	}
}

// multiplyViews multiplies by views of that many sheets, so much of each at a time as stays in the
// cache. The seed must be the same for all columns.
func (w *workspace) multiplyViews(t tiling, sheets int) {
	width := max(2*operandBlock/sheets/tileWidth(), 1) * tileWidth()
	for left := t.n; ; left -= width {
		t.n = min(width, left)
		w.multiply(&t)
		if left <= width {
			return
		}
		t.b, t.c.Data = t.b[width:], t.c.Data[width:]
	}
}
