package model_test

import (
	"context"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
	"bbnode/ir/tensor/safetensors"
)

const rounds = 4

type option func(*model.Settings)

func readFile(f role.File) ([]byte, error) { return os.ReadFile(string(f)) }

// must fails the test, by a panic, where a step that it does not examine goes wrong.
func must[T any](v T, err error) T {
	succeed(err)
	return v
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func describe(file string, options ...option) (*role.Spec, error) {
	s := model.DefaultSettings()
	s.File, s.LearningRate = role.File(file), 0.1
	for _, o := range options {
		o(s)
	}
	return model.Components()[0].Describe(role.Binding{Settings: s, Params: map[string]any{"rounds": int64(rounds)}, ReadFile: readFile})
}

// subject is an open model with a call to use it in.
type subject struct {
	role.Model
	spec *role.Spec
	call *role.Call
}

func openSpec(spec *role.Spec, threads int) *subject {
	call := &role.Call{Context: context.Background(), Rand: rand.New(rand.NewPCG(1, 2))}
	return &subject{must(spec.Open(call, role.Site{Threads: threads})).(role.Model), spec, call}
}

func open(file string, options ...option) *subject {
	return openSpec(must(describe(file, options...)), 1)
}

func (s *subject) predict(x *tensor.Tensor) *tensor.Tensor { return must(s.Forward(s.call, x, false)) }
func (s *subject) params() ir.Params                       { return must(s.Params(s.call)) }

// backward sets the gradients for a batch, and gives its loss.
func (s *subject) backward(x, y *tensor.Tensor) float64 {
	output := must(s.Forward(s.call, x, true))
	loss, gradient, err := s.ComputeLoss(s.call, output, y)
	succeed(err)
	must(s.Backward(s.call, gradient, output, false))
	return loss
}

func (s *subject) step(x, y *tensor.Tensor) float64 {
	loss := s.backward(x, y)
	succeed(s.Step(s.call, nil))
	return loss
}

func caseFile(name string) string { return "testdata/cases/" + name + "/model.onnx" }

func caseData() (x, y *tensor.Tensor) {
	return must(npy.Read(must(os.ReadFile("testdata/cases/x.npy")))), must(npy.Read(must(os.ReadFile("testdata/cases/y.npy"))))
}

func readTensors(file string) ir.Params { return must(safetensors.Read(must(os.ReadFile(file)))) }

// rows gives n rows of t, going round it if it has fewer.
func rows(t *tensor.Tensor, n int) *tensor.Tensor {
	out := tensor.New(t.DType(), append([]int{n}, t.Shape()[1:]...)...)
	for part := range slices.Chunk(out.Bytes(), len(t.Bytes())) {
		copy(part, t.Bytes())
	}
	return out
}

// distance is the largest difference between two tensors' elements; infinite if their shapes differ.
func distance(a, b *tensor.Tensor) float64 {
	if !slices.Equal(a.Shape(), b.Shape()) {
		return math.Inf(1)
	}
	worst, other := 0.0, tensor.As[float64](b)
	for i, x := range tensor.As[float64](a) {
		worst = max(worst, math.Abs(x-other[i]))
	}
	return worst
}

func near(t *testing.T, what string, got, want *tensor.Tensor, tolerance float64) {
	t.Helper()
	if d := distance(got, want); !(d <= tolerance) {
		t.Errorf("%s: %v differs from %v by %g", what, got, want, d)
	}
}

func nearParams(t *testing.T, got, want ir.Params, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d tensors, want %d", len(got), len(want))
	}
	for i, p := range want {
		near(t, p.Name, got[i].Tensor, p.Tensor, tolerance)
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

// matches trains s as the expected results were made, and compares. Check sees the first gradients.
func matches(t *testing.T, s *subject, x, y *tensor.Tensor, expected ir.Params, tolerance float64, check func(ir.Params)) {
	t.Helper()
	near(t, "output before", s.predict(x), expected.Get("output_before"), tolerance)
	losses := make([]float64, expected.Get("losses").Len())
	for i := range losses {
		if losses[i] = s.backward(x, y); i == 0 && check != nil {
			check(must(s.Gradients(s.call)))
		}
		succeed(s.Step(s.call, nil))
	}
	near(t, "losses", tensor.Vector(losses...), expected.Get("losses"), tolerance)
	near(t, "output after", s.predict(x), expected.Get("output_after"), tolerance)
}
