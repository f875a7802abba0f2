package shape

import (
	"fmt"
	"math"
	"slices"

	"bbnode/ir"
)

// Window is the attributes that say how a convolution or a pooling slides over its input. An empty
// list has ONNX's default on every axis.
type Window struct {
	Kernel, Strides, Dilations, Pads []int64
	AutoPad                          string
	CeilMode                         bool
}

// WindowAxis is a window's geometry along one spatial axis. Output o reads the inputs
// o*Stride - PadBefore + k*Dilation, for each k below Kernel, that lie in [0, In). With ceil_mode the
// last window may reach beyond the padding.
type WindowAxis struct {
	In, Out                  int
	Kernel, Stride, Dilation int
	PadBefore, PadAfter      int
}

// WindowOf reads and checks the window of a Conv, MaxPool or AveragePool node.
func WindowOf(n *ir.Node) (Window, error) {
	w := Window{AutoPad: ir.Attr(n, "auto_pad", "NOTSET"), CeilMode: n.IsSet("ceil_mode")}
	if !slices.Contains([]string{"", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}, w.AutoPad) {
		return w, fmt.Errorf("auto_pad is %q, but must be NOTSET, VALID, SAME_UPPER or SAME_LOWER", w.AutoPad)
	}
	for _, attr := range []struct {
		name  string
		list  *[]int64
		least int64
	}{{"kernel_shape", &w.Kernel, 1}, {"strides", &w.Strides, 1}, {"dilations", &w.Dilations, 1}, {"pads", &w.Pads, 0}} {
		list := ir.Attr[[]int64](n, attr.name, nil)
		if len(list) > 0 && (slices.Min(list) < attr.least || slices.Max(list) > math.MaxInt32) {
			return w, fmt.Errorf("%s is %v, but each must be from %d to %d", attr.name, list, attr.least, math.MaxInt32)
		}
		*attr.list = list
	}
	return w, nil
}

// Axes appends to dst[:0] the geometry for an input of these spatial sizes. kernel is the spatial
// sizes of a convolution's weights, and nil for a pooling.
func (w Window) Axes(dst []WindowAxis, spatial, kernel []int) ([]WindowAxis, error) {
	rank := len(spatial)
	fits := func(length, want int) bool { return length == 0 || length == want }
	if len(kernel)+len(w.Kernel) == 0 || !fits(len(kernel), rank) || !fits(len(w.Kernel), rank) ||
		!fits(len(w.Strides), rank) || !fits(len(w.Dilations), rank) || !fits(len(w.Pads), 2*rank) {
		return nil, fmt.Errorf("the kernel, strides, dilations or pads do not fit an input with %d spatial axes", rank)
	}
	dst = dst[:0]
	for i, size := range spatial {
		a := WindowAxis{In: size, Kernel: at(w.Kernel, i, Unknown), Stride: at(w.Strides, i, 1), Dilation: at(w.Dilations, i, 1)}
		if len(kernel) > 0 {
			if kernel[i] == 0 || !Agree(a.Kernel, kernel[i]) {
				return nil, fmt.Errorf("the weights have the size %d on spatial axis %d, but kernel_shape is %v", kernel[i], i, w.Kernel)
			}
			a.Kernel = max(a.Kernel, kernel[i])
		}
		if w.AutoPad != "VALID" {
			a.PadBefore, a.PadAfter = at(w.Pads, i, 0), at(w.Pads, rank+i, 0)
		}
		if err := w.place(&a); err != nil {
			return nil, fmt.Errorf("on spatial axis %d, %w", i, err)
		}
		dst = append(dst, a)
	}
	return dst, nil
}

// place sets the output's size, and the padding where that is automatic.
func (w Window) place(a *WindowAxis) error {
	if a.In < 0 || a.Kernel < 0 {
		a.Out = Unknown
		return nil
	}
	reach := (a.Kernel-1)*a.Dilation + 1
	if w.AutoPad == "SAME_UPPER" || w.AutoPad == "SAME_LOWER" {
		a.Out = (a.In + a.Stride - 1) / a.Stride
		total := max((a.Out-1)*a.Stride+reach-a.In, 0)
		a.PadBefore, a.PadAfter = total/2, total-total/2
		if w.AutoPad == "SAME_LOWER" {
			a.PadBefore, a.PadAfter = a.PadAfter, a.PadBefore
		}
		return nil
	}
	padded := a.PadBefore + a.In + a.PadAfter
	room := padded - reach
	if w.CeilMode {
		room += a.Stride - 1
	}
	if room < 0 {
		return fmt.Errorf("a window of %d does not fit the padded size %d", reach, padded)
	}
	a.Out = room/a.Stride + 1
	if w.CeilMode && (a.Out-1)*a.Stride >= a.PadBefore+a.In {
		a.Out-- // no window starts in the padding after the input
	}
	return nil
}

func at(list []int64, i, fallback int) int {
	if len(list) == 0 {
		return fallback
	}
	return int(list[i])
}
