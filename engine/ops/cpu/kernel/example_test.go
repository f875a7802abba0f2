package kernel_test

import (
	"fmt"

	"bbnode/engine/ops/cpu/kernel"
)

// A dense layer: its weights have a row for each output, so they are read transposed.
func ExampleGemm() {
	x := []float32{1, 2, 3}
	weights := []float32{
		1, 0, 1,
		0, -1, 0,
	}
	y := make([]float32, 2)
	kernel.Gemm(1, kernel.Product{
		M: 1, N: 2, K: 3,
		A: kernel.RowMajor(x, 3), B: kernel.RowMajor(weights, 3).T(), C: kernel.RowMajor(y, 2),
		Bias: []float32{0.5, 0.5}, Relu: true,
	})
	fmt.Println(y)
	// Output: [4.5 0]
}
