package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// edges are the numbers on which approximations and comparisons tend to go wrong.
var edges = []float32{0, 1e-20, -1e-6, 0.349, 0.351, -0.499, 0.501, 9, -9, 30, -86, 88.7, 88.8, -200, 3e38, -3e38, infinity, -infinity, nan}

// matchesPlainGo compares what f leaves in its slices, of each length up to a few vectors, with
// what it does in plain Go. Prepare may change the inputs.
func matchesPlainGo(t *testing.T, r random, tolerance, floor float64, prepare func([][]float32), f func(s [][]float32)) {
	t.Helper()
	for n := range 150 {
		got, want := make([][]float32, 5), make([][]float32, 5)
		for i := range got {
			got[i] = r.floats(n)
		}
		prepare(got)
		for i := range got {
			want[i] = slices.Clone(got[i])
		}
		f(got)
		inPlainGo(func() { f(want) })
		for i := range got {
			near(t, fmt.Sprint("slice ", i), got[i], want[i], tolerance, floor)
		}
	}
}

func asTheyAre([][]float32) {}

// choosingBy takes x where the comparison with its clamped self holds, which makes for many ties.
func choosingBy(compare func(dst []bool, x, y []float32)) func(dst, x []float32) {
	return func(dst, x []float32) {
		holds, clamped := make([]bool, len(x)), make([]float32, len(x))
		portable.clamp(clamped, x, -1, 1)
		compare(holds, x, clamped)
		Choose(dst, holds, x, dst)
	}
}

func TestFunctionsOfOneNumberMatchPlainGo(t *testing.T) {
	for _, test := range []struct {
		name  string
		f     func(dst, x []float32)
		floor float64
	}{
		{"Relu", Relu, 0}, {"Sqrt", Sqrt, 0}, {"Exp", Exp, 1e-30}, {"Sigmoid", Sigmoid, 1e-30},
		{"Tanh", Tanh, 0}, {"Erf", Erf, 0}, {"Gelu", Gelu, 1}, {"TanhGelu", TanhGelu, 1},
		{"GeluGrad", func(dst, x []float32) { GeluGrad(dst, dst, x) }, 1},
		{"ReluGrad", func(dst, x []float32) { ReluGrad(dst, dst, x) }, 0},
		{"Max", func(dst, x []float32) { Max(dst, dst, x) }, 0},
		{"MaxSwapped", func(dst, x []float32) { Max(dst, x, dst) }, 0},
		{"Scale", func(dst, x []float32) { Scale(dst, x, -3) }, 0},
		{"Clamp", func(dst, x []float32) { Clamp(dst, x, -1, 2) }, 0},
		{"Greatest", func(dst, x []float32) { Fill(dst, Greatest(x)) }, 0},
		{"GreatestOfNegatives", func(dst, _ []float32) { Affine(dst, dst, 1, -9); Fill(dst, Greatest(dst)) }, 0},
		{"Equal", choosingBy(Equal), 0}, {"Less", choosingBy(Less), 0}, {"AtMost", choosingBy(AtMost), 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			onEachSet(t, func(t *testing.T, r random) {
				spread := func(s [][]float32) {
					portable.affine(s[1], s[1], float32(1+len(s[1])%7), 0)
					copy(s[1][len(s[1])/2:], edges)
				}
				matchesPlainGo(t, r, 1e-6, test.floor, spread, func(s [][]float32) { test.f(s[0], s[1]) })
			})
		})
	}
}

func TestArithmeticMatchesPlainGo(t *testing.T) {
	into := func(s [][]float32, result float32) { portable.fill(s[0], result/10) }
	for name, f := range map[string]func(s [][]float32){
		"Add":             func(s [][]float32) { Add(s[0], s[1], s[2]) },
		"Sub":             func(s [][]float32) { Sub(s[0], s[1], s[2]) },
		"Mul":             func(s [][]float32) { Mul(s[0], s[1], s[2]) },
		"Div":             func(s [][]float32) { Div(s[0], s[1], s[2]) },
		"Fill":            func(s [][]float32) { Fill(s[0], 7) },
		"Affine":          func(s [][]float32) { Affine(s[0], s[1], 2.5, -1) },
		"Axpy":            func(s [][]float32) { Axpy(s[0], s[1], 0.3) },
		"Sum":             func(s [][]float32) { into(s, Sum(s[1])) },
		"Dot":             func(s [][]float32) { into(s, Dot(s[1], s[2])) },
		"SquaredDistance": func(s [][]float32) { into(s, SquaredDistance(s[1], s[2])) },
		"MaxAbs":          func(s [][]float32) { into(s, MaxAbs(s[1])) },
		"SumRows":         func(s [][]float32) { SumRows(s[0][:len(s[0])/3], s[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachSet(t, func(t *testing.T, r random) { matchesPlainGo(t, r, 1e-6, 1, asTheyAre, f) })
		})
	}
}

func TestAllFiniteSeesEveryElement(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		x := r.floats(100)
		for i := range x {
			for _, bad := range []float32{nan, -nan, infinity, -infinity} {
				if x[i] = bad; AllFinite(x) {
					t.Fatalf("%v at %d was missed", bad, i)
				}
			}
			if x[i] = -math.MaxFloat32; !AllFinite(x) {
				t.Fatalf("%v is not taken for finite", x[i])
			}
		}
	})
}

func TestSGDFollowsItsDefinition(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for _, o := range []SGD{{Rate: 0.1, WeightDecay: 0.01}, {Rate: 0.1, Momentum: 0.9}, {0.1, 0.5, 0.02, true}} {
			w, velocity := r.floats(37), make([]float32, 37)
			want, wantVelocity := slices.Clone(w), slices.Clone(velocity)
			for range 3 {
				g := r.floats(len(w))
				o.Step(w, w, g, velocity)
				for i := range want {
					gradient := g[i] + o.WeightDecay*want[i]
					wantVelocity[i] = o.Momentum*wantVelocity[i] + gradient
					direction := wantVelocity[i]
					if o.Nesterov {
						direction = gradient + o.Momentum*wantVelocity[i]
					}
					want[i] -= o.Rate * direction
				}
			}
			near(t, o, w, want, 1e-6, 1)
		}
	})
}

func TestAdamFollowsItsDefinition(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for _, decoupled := range []bool{false, true} {
			o := Adam{0.1, 0.9, 0.999, 1e-3, 0.05, decoupled}
			w, m, v := r.floats(37), make([]float32, 37), make([]float32, 37)
			var want, mean, square [37]float64
			portable.accumulate(want[:], w, 1)
			for step := 1; step <= 3; step++ {
				g := r.floats(len(w))
				o.Step(w, w, g, m, v, step)
				for i := range want {
					gradient := float64(g[i])
					if decoupled {
						want[i] *= 1 - o.Rate*o.WeightDecay
					} else {
						gradient += o.WeightDecay * want[i]
					}
					mean[i] = o.Beta1*mean[i] + (1-o.Beta1)*gradient
					square[i] = o.Beta2*square[i] + (1-o.Beta2)*gradient*gradient
					deviation := math.Sqrt(square[i] / (1 - math.Pow(o.Beta2, float64(step))))
					want[i] -= o.Rate * mean[i] / (1 - math.Pow(o.Beta1, float64(step))) / (deviation + o.Epsilon)
				}
			}
			near(t, o, w, want[:], 1e-6, 1)
		}
	})
}

func TestAveragesOfDeadUnitsReachZero(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		w, zero, velocity, m, v := r.floats(20), make([]float32, 20), r.floats(20), r.floats(20), make([]float32, 20)
		Fill(v, 1)
		for step := 1; step <= 700; step++ { // 0.9 to this power is still a normal number
			SGD{Rate: 0.1, Momentum: 0.9}.Step(w, w, zero, velocity)
			Adam{Rate: 0.1, Beta1: 0.9, Beta2: 0.9, Epsilon: 1e-8}.Step(w, w, zero, m, v, step)
		}
		for _, average := range [][]float32{velocity, m, v} {
			same(t, "average", average, zero)
		}
	})
}

func TestConversionsGiveTheBitsOfPlainGo(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		anyBits := func(s [][]float32) {
			each(s[1], s[1], func(float32) float32 { return math.Float32frombits(r.Uint32()) })
			copy(s[1], edges)
			copy(s[2], []float32{0.25, 0.75, -1.25, 1 + 1.0/256, 1 + 3.0/256, 1 + 1.0/2048, 65520, 6e-8}) // ties
		}
		for name, there := range map[string]func(dst, x []float32){
			"Float16":  roundTrip(ToFloat16, FromFloat16),
			"BFloat16": roundTrip(ToBFloat16, FromBFloat16),
			"Int8":     roundTrip(func(d []int8, x []float32) { ToInt8(d, x, 2) }, func(d []float32, x []int8) { FromInt8(d, x, 0.3) }),
			"Uint8": roundTrip(func(d []uint8, x []float32) { each(d, x, func(v float32) uint8 { return uint8(math.Float32bits(v)) }) },
				func(d []float32, x []uint8) { FromUint8(d, x, 1.0/255, -0.3) }),
			"Float64": roundTrip(func(d []float64, x []float32) { Accumulate(d, x, 0.7); Accumulate(d, x, 3) },
				func(d []float32, x []float64) { Narrow(d, x, 0.1) }),
		} {
			t.Run(name, func(t *testing.T) {
				matchesPlainGo(t, r, 0, 0, anyBits, func(s [][]float32) { there(s[0], s[1]); there(s[3], s[2]) })
			})
		}
	})
}

func roundTrip[T any](to func([]T, []float32), from func([]float32, []T)) func(dst, x []float32) {
	return func(dst, x []float32) {
		between := make([]T, len(x))
		to(between, x)
		from(dst, between)
	}
}

func TestShortSlicesPanicInsteadOfBeingOverrun(t *testing.T) {
	long, short := make([]float32, 64), make([]float32, 63, 64)
	square := func(data []float32) Matrix { return RowMajor(data, 8) }
	for name, f := range map[string]func(){
		"Add":      func() { Add(long, long, short) },
		"Exp":      func() { Exp(long, short) },
		"Dot":      func() { Dot(long, short) },
		"SGD":      func() { SGD{Momentum: 1}.Step(long, long, long, short) },
		"Narrow":   func() { Narrow(long, nil, 1) },
		"Softmax":  func() { Softmax(short, short, 8) },
		"Copy":     func() { Copy(square(long), square(short).T(), 8, 8) },
		"Gemm":     func() { Gemm(1, Product{M: 8, N: 8, K: 8, A: one, B: square(short), C: square(long)}) },
		"Bias":     func() { Gemm(1, Product{M: 1, N: 64, K: 1, A: one, B: one, C: square(long), Bias: short}) },
		"Negative": func() { Copy(square(long), Matrix{long, -1, 1}, 2, 2) },
		"Overflow": func() { Copy(square(long), Matrix{long, math.MaxInt/2 + 1, 1}, 5, 2) },
		"Threads":  func() { For(3, 64, 1, func(lo, hi int) { Relu(long[lo:hi], short[lo:]) }) },
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			f()
		})
	}
}
