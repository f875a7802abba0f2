package model_test

import (
	"math"
	"slices"
	"testing"

	"bbnode/engine/ops/model"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func zooFile(name string) string { return "testdata/zoo/" + name + "/training.onnx" }

func zooData(name string) (x, y *tensor.Tensor) {
	expected := readTensors("testdata/zoo/" + name + "/expected.safetensors")
	return expected.Get("x"), expected.Get("y")
}

// combine gives a + k*b, tensor by tensor.
func combine(a ir.Params, k float64, b ir.Params) ir.Params {
	sum := slices.Clone(a)
	for i := range sum {
		sum[i].Tensor = a[i].Tensor.Clone()
		for j, x := range tensor.Data[float32](b[i].Tensor) {
			tensor.Data[float32](sum[i].Tensor)[j] += float32(k) * x
		}
	}
	return sum
}

func copyOf(params ir.Params) ir.Params { return combine(params, 0, params) }

func TestSnapshotsAreSharedAndNeverChange(t *testing.T) {
	x, y := zooData("batch_norm")
	s, other := open(zooFile("batch_norm"), withMomentum), open(zooFile("batch_norm"))
	s.step(x, y)
	params, moments := s.params(), s.State().(ir.Bundle)[1].(ir.Params)[1:]
	wantParams, wantMoments := copyOf(params), copyOf(moments)
	succeed(other.LoadParameters(other.call, params, false))
	if other.params()[0].Tensor != params[0].Tensor {
		t.Error("the parameters were copied on their way through a model")
	}
	s.step(x, y)
	other.step(x, y)
	succeed(other.ApplyDelta(other.call, params))
	nearParams(t, params, wantParams, 0)
	nearParams(t, moments, wantMoments, 0)
}

func TestRestoreContinuesExactly(t *testing.T) {
	x, y := zooData("batch_norm")
	adam := func(s *model.Settings) { s.Optimizer, s.ProximalMu = "adam", 0.5 }
	for _, o := range []option{withMomentum, adam} {
		s, resumed := open(zooFile("batch_norm"), o), open(zooFile("batch_norm"), o)
		s.step(x, y)
		succeed(resumed.Restore(s.State()))
		s.step(x, y)
		resumed.step(x, y)
		nearParams(t, resumed.params(), s.params(), 0)
	}

	s, changed, fresh := open(zooFile("batch_norm"), withMomentum), open(zooFile("batch_norm"), adam), open(zooFile("batch_norm"), adam)
	s.step(x, y)
	succeed(changed.Restore(s.State()))
	succeed(fresh.LoadParameters(fresh.call, s.params(), false))
	changed.step(x, y)
	fresh.step(x, y)
	nearParams(t, changed.params(), fresh.params(), 0)

	refused(t, open(zooFile("softmax")).Restore(s.State()), "saved model")
	refused(t, s.Restore(ir.Trigger{}), "not a model's")
}

func TestLoadParametersRestartsTheOptimizer(t *testing.T) {
	x, y := zooData("softmax")
	for _, keep := range []bool{false, true} {
		s := open(zooFile("softmax"), withMomentum)
		first := s.params()
		s.step(x, y)
		gradients := must(s.Gradients(s.call))
		succeed(s.LoadParameters(s.call, first, keep))
		s.step(x, y)
		nearParams(t, s.params(), combine(first, map[bool]float64{false: -0.01, true: -0.019}[keep], gradients), 1e-7)
	}
}

func TestStepFollowsItsFormula(t *testing.T) {
	x, y := zooData("softmax")
	for name, c := range map[string]struct {
		set  option
		rate float64
	}{
		"step":   {func(s *model.Settings) { s.Schedule, s.StepRounds, s.StepFactor = "step", 2, 0.5 }, 0.05},
		"cosine": {func(s *model.Settings) { s.Schedule, s.MinLearningRate = "cosine", 0.02 }, 0.02 + 0.04*(1-math.Sqrt2/2)},
	} {
		t.Run(name, func(t *testing.T) {
			const mu = 0.7
			s := open(zooFile("softmax"), c.set, func(s *model.Settings) { s.ProximalMu = mu })
			anchor := s.params()
			s.step(x, y)
			before := s.params()
			s.call.Round = rounds - 1
			s.backward(x, y)
			corrected := combine(must(s.Gradients(s.call)), 1, anchor)
			succeed(s.Step(s.call, anchor))
			nearParams(t, s.params(), combine(before, -c.rate, combine(corrected, mu, combine(before, -1, anchor))), 1e-6)
		})
	}
}

func TestBackwardOfAnEarlierForward(t *testing.T) {
	x, y := zooData("dropout")
	direct, late := open(zooFile("dropout")), open(zooFile("dropout"))
	gradientOf := func(s *subject, output *tensor.Tensor) *tensor.Tensor {
		_, gradient, err := s.ComputeLoss(s.call, output, y)
		succeed(err)
		return must(s.Backward(s.call, gradient, output, true))
	}
	want := gradientOf(direct, must(direct.Forward(direct.call, x, true)))

	late.step(x, y) // so that it owns its weights, and would change them in place
	succeed(late.ApplyDelta(late.call, combine(direct.params(), -1, late.params())))
	late.call = openSpec(late.spec, 1).call
	output := must(late.Forward(late.call, x, true))
	late.step(x, y)
	late.step(rows(x, 5), rows(y, 5))
	near(t, "input gradient", gradientOf(late, output.Clone()), want, 1e-6)
	nearParams(t, must(late.Gradients(late.call)), must(direct.Gradients(direct.call)), 1e-6)

	_, err := late.Backward(late.call, output, output, false)
	refused(t, err, "no Forward")
	output = must(late.Forward(late.call, x, true))
	for range 16 {
		must(late.Forward(late.call, rows(x, 2), true))
	}
	_, err = late.Backward(late.call, output, output, false)
	refused(t, err, "only the last 16")
}

// A dense layer's gradient is kept as its two factors, which a later pass must not disturb.
func TestGradientsOutlastCallsBeforeTheStep(t *testing.T) {
	all, labels := caseData()
	x, y, other := rows(all, 8), rows(labels, 8), tensor.New(tensor.F32, 8, 1, 28, 28)
	plain, busy := open(caseFile("mlp"), withMomentum), openSpec(must(describe(caseFile("mlp"), withMomentum)), 3)
	for range 2 {
		plain.backward(x, y)
		busy.backward(other, y)
		busy.backward(x, y)
		for size := 8; size > 0; size-- {
			must(busy.Forward(busy.call, rows(other, size), true))
		}
		busy.predict(other)
		succeed(busy.LoadParameters(busy.call, plain.params(), true))
		nearParams(t, must(busy.Gradients(busy.call)), must(plain.Gradients(plain.call)), 0)
		succeed(plain.Step(plain.call, nil))
		succeed(busy.Step(busy.call, nil))
		nearParams(t, busy.params(), plain.params(), 0)
	}
}

func TestInputGradient(t *testing.T) {
	const step = 1e-2
	x, y := zooData("softmax")
	s := open(zooFile("softmax"))
	output := must(s.Forward(s.call, x, true))
	_, gradient, err := s.ComputeLoss(s.call, output, y)
	succeed(err)
	// A copy of the gradient is not known to be the loss's, and so goes through the Softmax.
	got := tensor.Data[float32](must(s.Backward(s.call, gradient.Clone(), output, true)))
	for i := range 8 {
		moved := func(by float32) float64 {
			x := x.Clone()
			tensor.Data[float32](x)[i] += by
			return s.backward(x, y)
		}
		if want := (moved(step) - moved(-step)) / (2 * step); math.Abs(float64(got[i])-want) > 1e-4 {
			t.Errorf("element %d: %g, want %g", i, got[i], want)
		}
	}
}

func TestSaturatedSoftmaxStillLearns(t *testing.T) {
	x, y := zooData("softmax")
	s := open(zooFile("softmax"))
	succeed(s.LoadParameters(s.call, combine(s.params(), 100, s.params()), false))
	if first, second := s.step(x, y), s.step(x, y); first < 100 || second >= first {
		t.Errorf("the loss went from %g to %g", first, second)
	}
}

func TestDropoutIsRandomAndUnbiasedInTrainingOnly(t *testing.T) {
	const draws = 20000
	x, _ := zooData("dropout")
	x = rows(rows(x, 1), draws)
	s := open(zooFile("dropout"))
	want, got := s.predict(x), must(s.Forward(s.call, x, true))
	if distance(got, must(s.Forward(s.call, x, true))) == 0 || distance(got, want) < 0.1 {
		t.Error("nothing was dropped at random")
	}
	var mean [3]float32 // the last layer is linear, so the mean output is that of inference
	for i, v := range tensor.Data[float32](got) {
		mean[i%3] += v / draws
	}
	near(t, "mean", tensor.Of(mean[:], 1, 3), rows(want, 1), 0.01)

	s = open(zooFile("dropout"), func(s *model.Settings) { s.WithoutDropout = true })
	near(t, "without dropout", must(s.Forward(s.call, x, true)), want, 1e-6)
}

func TestFrozenTensorsStayOffTheWire(t *testing.T) {
	x, y := zooData("batch_norm")
	s := open(zooFile("batch_norm"), func(s *model.Settings) { s.Freeze, s.Train = []string{"*"}, []string{"3"} })
	near(t, "a frozen normalization in training", must(s.Forward(s.call, x, true)), s.predict(x), 1e-6)
	before := s.predict(x)
	s.step(x, y)
	if params := s.params(); len(params) != 2 || params[0].Name != "3.weight" || distance(before, s.predict(x)) == 0 {
		t.Errorf("the parameters are %v", params)
	}
}

func TestTrainOverridesAGuess(t *testing.T) {
	guessed, told := open(zooFile("buffers")), open(zooFile("buffers"), func(s *model.Settings) { s.Train = []string{"projection"} })
	if guessed.params().Get("projection") != nil || told.params().Get("projection") == nil || told.params().Get("mean") != nil {
		t.Errorf("trained are %v, and with the setting %v", guessed.params(), told.params())
	}
}

func TestStatisticsAreNotOptimized(t *testing.T) {
	x, y := zooData("batch_norm")
	s := open(zooFile("batch_norm"), func(s *model.Settings) { s.WeightDecay = 0.5 })
	s.backward(x, y)
	before := s.params()
	succeed(s.Step(s.call, nil))
	s.step(rows(x, 1), rows(y, 1)) // one row has no variance
	for i, p := range s.params() {
		if same := distance(p.Tensor, before[i].Tensor) == 0; same != (p.Use == ir.Statistic) {
			t.Errorf("%s: use %d, unchanged %v", p.Name, p.Use, same)
		}
	}
}

func TestBadValuesFromPeersAreNoFaults(t *testing.T) {
	x, y := zooData("softmax")
	s := open(zooFile("softmax"))
	good := s.params()
	nan, renamed, reshaped := combine(good, math.NaN(), good), slices.Clone(good), slices.Clone(good)
	renamed[1].Name, reshaped[0].Tensor = "other", good[0].Tensor.Reshape(8, 7)
	output := must(s.Forward(s.call, x, true))
	second := func(_ *tensor.Tensor, err error) error { return err }
	third := func(_ float64, _ *tensor.Tensor, err error) error { return err }
	for words, err := range map[string]error{
		`parameters were refused: "0.weight" holds NaN`: s.LoadParameters(s.call, nan, false),
		`delta was refused: "0.weight" holds NaN`:       s.ApplyDelta(s.call, nan),
		`"other" stands where`:                          s.LoadParameters(s.call, renamed, false),
		"f32[8 7]":                                      s.LoadParameters(s.call, reshaped, false),
		"3 tensors":                                     s.ApplyDelta(s.call, good[1:]),
		"Backward must come first":                      s.Step(s.call, nil),
		"batch holds NaN":                               second(s.Forward(s.call, nan[0].Tensor, true)),
		"the network takes":                             second(s.Forward(s.call, y, true)),
		"but the output was":                            second(s.Backward(s.call, x, output, false)),
		"label 3":                                       third(s.ComputeLoss(s.call, output, rows(tensor.Vector[int64](3), 12))),
		"do not fit":                                    third(s.ComputeLoss(s.call, output, rows(y, 2))),
	} {
		if refused(t, err, words); role.IsFault(err) {
			t.Errorf("%v is a fault", err)
		}
	}
	nearParams(t, s.params(), good, 0)
}

func TestDivergenceIsAFault(t *testing.T) {
	x, y := zooData("logit")
	s := open(zooFile("logit"), func(s *model.Settings) { s.Loss, s.LearningRate = "mse", 1e6 })
	var err error
	for i := 0; i < 20 && err == nil; i++ {
		output := must(s.Forward(s.call, x, true))
		var gradient *tensor.Tensor
		if _, gradient, err = s.ComputeLoss(s.call, output, y); err == nil {
			must(s.Backward(s.call, gradient, output, false))
			succeed(s.Step(s.call, nil))
		}
	}
	if refused(t, err, "diverged", "learning_rate"); !role.IsFault(err) {
		t.Errorf("%v is no fault", err)
	}
}
