package shape_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"bbnode/ir"
	"bbnode/ir/shape"
)

func text[T any](result T, err error) string {
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(result)
}

func slice(size int, start, end, step int64) string {
	first, count, err := shape.Slice(size, start, end, step)
	return text([]int{first, count}, err)
}

// window gives the output's size and the padding for a window on one axis.
func window(size int, attrs ir.Attrs) string {
	w, err := shape.WindowOf(&ir.Node{Attrs: attrs})
	if err != nil {
		return err.Error()
	}
	axes, err := w.Axes(nil, []int{size}, nil)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint([]int{axes[0].Out, axes[0].PadBefore, axes[0].PadAfter})
}

func TestArithmetic(t *testing.T) {
	type sizes = []int
	type list = []int64
	for i, c := range []struct{ got, want string }{
		{text(shape.Broadcast(nil, sizes{3, 1}, sizes{2, 1, 4})), "[2 3 4]"},
		{text(shape.Broadcast(nil, sizes{-2, -2, -2, 0}, sizes{-2, -3, 5, 1})), "[-2 -1 5 0]"},
		{text(shape.Broadcast(nil, sizes{3}, sizes{2})), "3 and 2 do not broadcast"},
		{text(shape.MatMul(nil, sizes{5, 1, 2, 3}, sizes{4, 3, 7})), "[5 4 2 7]"},
		{text(shape.MatMul(nil, sizes{3}, sizes{4, 3, 7})), "[4 7]"},
		{text(shape.MatMul(nil, sizes{3}, sizes{3})), "[]"},
		{text(shape.MatMul(nil, sizes{2, 3}, sizes{4, 5})), "3 columns, but the second has 4 rows"},
		{text(shape.Reshape(nil, sizes{2, 3, 4}, list{0, -1}, false)), "[2 12]"},
		{text(shape.Reshape(nil, sizes{0, 3}, list{3, 0}, true)), "[3 0]"},
		{text(shape.Reshape(nil, sizes{2, 3}, list{4, -1}, false)), "6 elements do not fit"},
		{text(shape.Reshape(nil, sizes{2, 3}, list{-1, -1}, false)), "is no target"},
		{text(shape.Reshape(nil, sizes{0}, list{1 << 32, 1 << 32}, false)), "0 elements do not fit"},
		{slice(10, 1, math.MaxInt64, 4), "[1 3]"},
		{slice(10, -1, math.MinInt64, -1), "[9 10]"},
		{slice(10, 20, 0, math.MinInt64), "[9 1]"},
		{slice(10, 5, 2, 1), "[0 0]"},
		{slice(-2, 0, math.MaxInt64, 1), "[0 -2]"},
		{slice(10, 0, 1, 0), "the step 0"},
		{text(shape.Split(nil, 7, 3, nil)), "[3 3 1]"},
		{text(shape.Split(nil, 7, 2, list{3, 3})), "cannot be split"},
		{text(shape.Squeeze(nil, sizes{1, 2, 1}, nil)), "[2]"},
		{text(shape.Squeeze(nil, sizes{1, 2}, list{-1})), "cannot be squeezed"},
		{text(shape.Unsqueeze(nil, sizes{2, 3}, list{-1, 0})), "[1 2 3 1]"},
		{text(shape.Perm(nil, list{0, 0}, 2)), "is no order"},
		{text(shape.Axis(0, 0)), "rank 0 has no axis 0"},
		{window(5, ir.Attrs{"kernel_shape": list{2}, "strides": list{2}}), "[2 0 0]"},
		{window(5, ir.Attrs{"kernel_shape": list{2}, "strides": list{2}, "ceil_mode": int64(1)}), "[3 0 0]"},
		{window(2, ir.Attrs{"kernel_shape": list{1}, "strides": list{2}, "ceil_mode": int64(1)}), "[1 0 0]"},
		{window(5, ir.Attrs{"kernel_shape": list{2}, "auto_pad": "SAME_UPPER"}), "[5 0 1]"},
		{window(5, ir.Attrs{"kernel_shape": list{2}, "auto_pad": "SAME_LOWER"}), "[5 1 0]"},
		{window(4, ir.Attrs{"kernel_shape": list{3}, "dilations": list{2}}), "a window of 5 does not fit"},
		{window(4, ir.Attrs{"kernel_shape": list{3}, "strides": list{0}}), "strides is [0]"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("case %d: got %q, want %q", i, c.got, c.want)
		}
	}
}

func TestTerms(t *testing.T) {
	of := func(symbol string) shape.Term { return shape.TermOf(ir.Symbol(symbol)) }
	for i, c := range []struct {
		got  shape.Term
		want string
	}{
		{of("n").Mul(of("2*m")), "2*m*n"},
		{of("n").Add(of("n*3")), "4*n"},
		{of("n").Sub(of("n")), "0"},
		{of("n").Add(of("m")), "?"},
		{of("6*m*n").Div(of("3*n")), "2*m"},
		{of("3*n").Div(shape.Number(2)), "?"},
		{shape.Number(6).Div(of("n")), "?"},
		{shape.Number(1).Div(shape.Number(0)), "?"},
		{shape.Number(1 << 40).Mul(shape.Number(1 << 40)), "?"},
		{shape.Number(math.MaxInt64).Add(shape.Number(1)), "?"},
		{of("n + 1"), "?"},
		{of("n").Equal(shape.Number(-1)), "0"},
		{of("n").Equal(shape.Number(1)), "?"},
	} {
		if got := c.got.Dim().String(); got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func ExampleBroadcast() {
	fmt.Println(shape.Broadcast(nil, []int{8, 1, 5}, []int{3, 1}))
	// Output: [8 3 5] <nil>
}
