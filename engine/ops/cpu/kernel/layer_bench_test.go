package kernel

import (
	"testing"

	"bbnode/ir/shape"
)

// BenchmarkLayers times the loops that are bound by memory, on 32 examples of 16 channels of 28×28.
func BenchmarkLayers(b *testing.B) {
	const batch, channels, side = 32, 16, 28
	const planes, n = batch * channels, batch * channels * side * side
	r := newRandom(b)
	x, y, dx, dy, spare := r.floats(n), r.floats(n), r.floats(n), r.floats(n), r.floats(n)
	pool := func(kernel, padding int) *Pool {
		a := windowAxis(side, kernel, 2, 1, padding, padding)
		p, err := NewPool([]shape.WindowAxis{a, a}, false)
		if err != nil {
			b.Fatal(err)
		}
		return p
	}
	squares, overlapping := pool(2, 0), pool(3, 1)
	byChannel := BatchNorm{batch, side * side, r.floats(channels), r.floats(channels), r.floats(channels), r.floats(channels), true, 1e-5}
	byRow := LayerNorm{r.floats(64), r.floats(64), 1e-5}
	for _, loop := range []struct {
		name string
		run  func()
	}{
		{"Add", func() { Add(y, x, dy) }},
		{"Gelu", func() { Gelu(y, x) }},
		{"GeluGrad", func() { GeluGrad(dx, dy, x) }},
		{"Softmax", func() { Softmax(y, x, side) }},
		{"SoftmaxGrad", func() { SoftmaxGrad(dx, dy, y, side) }},
		{"LayerNorm", func() { byRow.Forward(1, y, dx, spare, x) }},
		{"LayerNormGrad", func() { byRow.Backward(1, dx, y, spare, dy, x) }},
		{"BatchNorm", func() { byChannel.Forward(1, y, x, nil, true) }},
		{"BatchNormGrad", func() { byChannel.Backward(1, BatchNormGrad{dx, spare, spare[channels:], nil}, dy, x, y) }},
		{"MaxPool2", func() { squares.Max(1, planes, y, x) }},
		{"MaxPool2Grad", func() { squares.MaxGrad(1, planes, dx, dy, x, true) }},
		{"MaxPool3", func() { overlapping.Max(1, planes, y, x) }},
		{"MaxPool3Grad", func() { overlapping.MaxGrad(1, planes, dx, dy, x, true) }},
		{"Momentum", func() { SGD{Rate: 0.01, Momentum: 0.9}.Step(y, y, x, spare) }},
	} {
		b.Run(loop.name, func(b *testing.B) {
			b.SetBytes(4 * n)
			for b.Loop() {
				loop.run()
			}
		})
	}
}
