package kernel

import (
	"fmt"
	"slices"

	"bbnode/ir/shape"
)

// unfolding rearranges a channel so that what one tap of a sliding window sees, over all outputs,
// is contiguous. A convolution is then a matrix product, and a pooling a loop over whole rows.
//
// A copy for every tap would do that, but the taps along the first axis can share one: moving the
// window down by a stride only skips a line. So there is a sheet for each tap of the other axes,
// and a sheet has a phase for each remainder of the first axis by its stride.
type unfolding struct {
	// axes has at least two entries.
	axes            []shape.WindowAxis
	inSize, outSize int
	// line is the number of outputs, and sheets that of taps, over all axes but the first.
	line, sheets           int
	sheetSize, channelSize int
	phases                 []phase
	strips                 []strip
	// The rows of a strip lie rowStep apart in the input. gather copies from them, and scatter adds.
	rowStep         int
	gather, scatter blockFunc
	// taps says where each tap's view starts, in the order of a convolution's weights.
	taps []int32
}

// phase is the lines of a sheet that hold every stride-th line of the padded input.
type phase struct {
	remainder, start, lines int
	// The lines from first to before last are the input's; the others are padding.
	first, last int
	// taps are those of the first axis that fall on this phase, and skips the lines each skips.
	taps, skips []int
}

// strip is a block of the input that is copied to a sheet.
type strip struct{ unfolded, input, rows, n int }

func newUnfolding(axes []shape.WindowAxis, channels int) (*unfolding, error) {
	u := &unfolding{axes: slices.Clone(axes), inSize: 1, line: 1, sheets: 1}
	if len(axes) == 1 {
		u.axes = slices.Insert(u.axes, 0, shape.WindowAxis{In: 1, Out: 1, Kernel: 1, Stride: 1, Dilation: 1})
	}
	if err := checkUnfolded(u.axes, channels); err != nil {
		return nil, err
	}
	top := u.axes[0]
	for _, a := range u.axes[1:] {
		u.inSize, u.line, u.sheets = u.inSize*a.In, u.line*a.Out, u.sheets*a.Kernel
	}
	u.rowStep, u.inSize, u.outSize = u.inSize*top.Stride, u.inSize*top.In, u.line*top.Out
	u.gather, u.scatter = spacedRows(axes[len(axes)-1].Stride)
	u.findPhases()
	u.taps = make([]int32, top.Kernel*u.sheets)
	for _, p := range u.phases {
		for i, tap := range p.taps {
			for sheet := range u.sheets {
				u.taps[tap*u.sheets+sheet] = int32(sheet*u.sheetSize + (p.start+p.skips[i])*u.line)
			}
		}
		if p.first < p.last {
			u.findStrips(1, 0, p.start+p.first, p.first*top.Stride+p.remainder-top.PadBefore, p.last-p.first)
		}
	}
	return u, nil
}

// checkUnfolded reckons in floating point, where no window can overflow.
func checkUnfolded(axes []shape.WindowAxis, channels int) error {
	top := axes[0]
	skipped := float64(top.Kernel-1) * float64(top.Dilation) / float64(top.Stride)
	phases := float64(min(top.Kernel, top.Stride))
	size, sheets, strips := phases*(float64(top.Out)+skipped), 1.0, float64(top.Kernel)
	for i, a := range axes[1:] {
		size, sheets = size*float64(max(a.Out, 1)), sheets*float64(a.Kernel)
		if i > 0 {
			strips *= float64(max(axes[i].Out, 1))
		}
	}
	if total := (size + lineFloats) * sheets * float64(max(channels, 1)); total > maxUnfolded || strips*sheets > maxTaps {
		return fmt.Errorf("the window is too large: sliding it over one example would take %.0f MiB", total*4/(1<<20))
	}
	return nil
}

func (u *unfolding) findPhases() {
	top := u.axes[0]
	index := map[int]int{}
	for tap := range top.Kernel {
		skip, remainder := tap*top.Dilation/top.Stride, tap*top.Dilation%top.Stride
		if _, ok := index[remainder]; !ok {
			index[remainder] = len(u.phases)
			u.phases = append(u.phases, phase{remainder: remainder})
		}
		p := &u.phases[index[remainder]]
		p.taps, p.skips, p.lines = append(p.taps, tap), append(p.skips, skip), top.Out+skip
	}
	lines := 0
	for i := range u.phases {
		p := &u.phases[i]
		p.start, lines = lines, lines+p.lines
		p.first, p.last = inside(p.lines, top.Stride, p.remainder-top.PadBefore, top.In)
	}
	u.sheetSize = roundUp(lines*u.line, lineFloats)
	u.channelSize = u.sheets * u.sheetSize
}

// inside is the range of those i below count for which i·stride+offset lies from 0 to before size.
func inside(count, stride, offset, size int) (first, last int) {
	last = min(count, ceilDiv(max(size-offset, 0), stride))
	return min(ceilDiv(max(-offset, 0), stride), last), last
}

// findStrips walks the taps and outputs of the axes from this one on. Sheet, output and input are
// row-major indices over the earlier axes.
func (u *unfolding) findStrips(axis, sheet, output, input, rows int) {
	a := u.axes[axis]
	for tap := range a.Kernel {
		offset := tap*a.Dilation - a.PadBefore
		first, last := inside(a.Out, a.Stride, offset, a.In)
		for o := first; o < last; o++ {
			sheet, output, input := sheet*a.Kernel+tap, output*a.Out+o, input*a.In+o*a.Stride+offset
			if axis == len(u.axes)-1 {
				u.strips = append(u.strips, strip{sheet*u.sheetSize + output, input, rows, last - first})
				break
			}
			u.findStrips(axis+1, sheet, output, input, rows)
		}
	}
}

// spacedRows gives the loops for rows whose elements lie step apart.
func spacedRows(step int) (gather, scatter blockFunc) {
	switch step {
	case 1:
		return active.copyRows, active.addRows
	case 2:
		return active.copyEvens, active.addToEvens
	}
	return copySpaced(step), addSpaced(step)
}

// unfold copies channels of x. It leaves the padding as it is, so a buffer needs that only once.
func (u *unfolding) unfold(unfolded, x []float32, channels int) {
	unfolded, x = exactly(unfolded, channels*u.channelSize), exactly(x, channels*u.inSize)
	for _, s := range u.strips {
		u.gather(unfolded[s.unfolded:], x[s.input:], channels, s.rows, s.n, u.channelSize, u.inSize, u.line, u.rowStep)
	}
}

// fold is the adjoint of unfold: it sets each element of dx to the sum of its copies.
func (u *unfolding) fold(dx, unfolded []float32, channels int) {
	unfolded, dx = exactly(unfolded, channels*u.channelSize), exactly(dx, channels*u.inSize)
	clear(dx)
	// Channels go innermost: a load that overlaps the last row's masked store would wait for it.
	for _, s := range u.strips {
		u.scatter(dx[s.input:], unfolded[s.unfolded:], s.rows, channels, s.n, u.rowStep, u.line, u.inSize, u.channelSize)
	}
}
