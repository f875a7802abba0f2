package plan

import (
	"slices"
	"testing"

	"bbnode/engine/ops/model/internal/fuse"
	"bbnode/engine/ops/model/internal/optim"
	"bbnode/engine/ops/model/internal/static"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func TestFactorsGiveTheProductUnderAnyTransposes(t *testing.T) {
	const m, n, k = 7, 9, 2
	for turns := range 8 {
		turned := func(v *static.Value, bit int) *static.Value {
			if turns&bit != 0 {
				return v.T()
			}
			return v
		}
		var b static.Builder
		given := map[*static.Value]*tensor.Tensor{}
		// operand gives a matrix as an input and as a constant, on which ops are done at once.
		operand := func(rows, cols, bit int) (input, constant *static.Value) {
			numbers := make([]float32, rows*cols)
			for i := range numbers {
				numbers[i] = float32(i*i%11 - bit)
			}
			stored := turned(b.Constant(tensor.Of(numbers, rows, cols)), bit)
			input = b.Input(tensor.F32, stored.Shape)
			given[input] = stored.Const
			return turned(input, bit), turned(stored, bit)
		}
		left, knownLeft := operand(m, k, 1)
		right, knownRight := operand(k, n, 2)
		product, want := turned(left.MatMul(right), 4), turned(knownLeft.MatMul(knownRight), 4).Const

		fuse.All([]*static.Value{product})
		operands, f := factor(product)
		if f == nil {
			t.Fatalf("case %d is not factored", turns)
		}
		training := Training{factored: []*factored{f}, gradients: make([]optim.Gradient, 1)}
		training.collect([]ir.Value{given[operands[0]], given[operands[1]]})
		got := make([]float32, m*n)
		if training.gradients[0].CopyTo(1, got); !slices.Equal(got, tensor.Data[float32](want)) {
			t.Errorf("case %d gives %v, want %v", turns, got, tensor.Data[float32](want))
		}
	}
}
