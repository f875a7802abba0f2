// Package kernel holds the numerical loops on float32 slices.
package kernel

import (
	"math"

	"github.com/x448/float16"

	"bbnode/ir/tensor"
)

// Matrix views Data so that element (i, j) is Data[i*RowStride+j*ColStride].
type Matrix struct {
	Data                 []float32
	RowStride, ColStride int
}

// RowMajor views data as a matrix whose rows start stride elements apart.
func RowMajor(data []float32, stride int) Matrix { return Matrix{data, stride, 1} }

// T is the transpose of m, on the same data.
func (m Matrix) T() Matrix { return Matrix{m.Data, m.ColStride, m.RowStride} }

// Product describes C = A·B for an M×K matrix A and a K×N matrix B.
type Product struct {
	M, N, K    int
	A, B, C    Matrix
	Bias       []float32
	Accumulate bool
	Relu       bool
}

// Gemm computes p.
func Gemm(threads int, p Product) {
	for i := range p.M {
		for j := range p.N {
			c := &p.C.Data[i*p.C.RowStride+j*p.C.ColStride]
			var s float32
			if p.Accumulate {
				s = *c
			}
			if p.Bias != nil {
				s += p.Bias[j]
			}
			for k := range p.K {
				s += p.A.Data[i*p.A.RowStride+k*p.A.ColStride] * p.B.Data[k*p.B.RowStride+j*p.B.ColStride]
			}
			if p.Relu {
				s = max(s, 0)
			}
			*c = s
		}
	}
}

func For(threads, n, grain int, body func(lo, hi int))                          { body(0, n) }
func ForWith[T any](threads, n, grain int, job T, body func(job T, lo, hi int)) { body(job, 0, n) }

func Add(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}
func Sub(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}
func Mul(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] * b[i]
	}
}
func Div(dst, a, b []float32) {
	for i := range dst {
		dst[i] = a[i] / b[i]
	}
}
func Fill(dst []float32, v float32) {
	for i := range dst {
		dst[i] = v
	}
}
func Scale(dst, x []float32, s float32) {
	for i := range dst {
		dst[i] = x[i] * s
	}
}
func Affine(dst, x []float32, s, t float32) {
	for i := range dst {
		dst[i] = x[i]*s + t
	}
}
func Axpy(y, x []float32, s float32) {
	for i := range y {
		y[i] += x[i] * s
	}
}
func Relu(dst, x []float32) {
	for i := range dst {
		dst[i] = max(x[i], 0)
	}
}
func Sqrt(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Sqrt(float64(x[i])))
	}
}
func Exp(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Exp(float64(x[i])))
	}
}
func Tanh(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Tanh(float64(x[i])))
	}
}
func Erf(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(math.Erf(float64(x[i])))
	}
}
func Sigmoid(dst, x []float32) {
	for i := range dst {
		dst[i] = float32(1 / (1 + math.Exp(-float64(x[i]))))
	}
}
func Sum(x []float32) (s float32) {
	for _, v := range x {
		s += v
	}
	return s
}
func Dot(a, b []float32) (s float32) {
	for i, v := range a {
		s += v * b[i]
	}
	return s
}
func SquaredDistance(a, b []float32) (s float32) {
	for i, v := range a {
		s += (v - b[i]) * (v - b[i])
	}
	return s
}
func MaxAbs(x []float32) (s float32) {
	for _, v := range x {
		s = max(s, v, -v)
	}
	return s
}
func AllFinite(x []float32) bool { return MaxAbs(x) <= math.MaxFloat32 }
func SumRows(dst, x []float32) {
	clear(dst)
	for ; len(x) > 0; x = x[len(dst):] {
		Add(dst, dst, x)
	}
}
func Copy(dst, src Matrix, rows, cols int) {
	for i := range rows {
		for j := range cols {
			dst.Data[i*dst.RowStride+j*dst.ColStride] = src.Data[i*src.RowStride+j*src.ColStride]
		}
	}
}

type SGD struct {
	Rate, Momentum, WeightDecay float32
	Nesterov                    bool
}

func (o SGD) Step(dst, w, g, velocity []float32) {
	for i := range dst {
		d := g[i] + o.WeightDecay*w[i]
		if o.Momentum != 0 {
			velocity[i] = o.Momentum*velocity[i] + d
			if o.Nesterov {
				d += o.Momentum * velocity[i]
			} else {
				d = velocity[i]
			}
		}
		dst[i] = w[i] - o.Rate*d
	}
}

type Adam struct {
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
	Decoupled                                bool
}

func (o Adam) Step(dst, w, g, m, v []float32, step int) {
	c1, c2 := 1-math.Pow(o.Beta1, float64(step)), 1-math.Pow(o.Beta2, float64(step))
	for i := range dst {
		x, d := float64(w[i]), float64(g[i])
		if o.Decoupled {
			x *= 1 - o.Rate*o.WeightDecay
		} else {
			d += o.WeightDecay * x
		}
		m[i] = float32(o.Beta1*float64(m[i]) + (1-o.Beta1)*d)
		v[i] = float32(o.Beta2*float64(v[i]) + (1-o.Beta2)*d*d)
		dst[i] = float32(x - o.Rate/c1*float64(m[i])/(math.Sqrt(float64(v[i])/c2)+o.Epsilon))
	}
}

func Accumulate(sum []float64, x []float32, weight float64) {
	for i := range sum {
		sum[i] += weight * float64(x[i])
	}
}
func Narrow(dst []float32, sum []float64, scale float64) {
	for i := range dst {
		dst[i] = float32(sum[i] * scale)
	}
}
func FromUint8(dst []float32, x []uint8, scale, shift float32) {
	for i := range dst {
		dst[i] = float32(x[i])*scale + shift
	}
}
func FromInt8(dst []float32, x []int8, scale float32) {
	for i := range dst {
		dst[i] = float32(x[i]) * scale
	}
}
func ToInt8(dst []int8, x []float32, scale float32) {
	for i := range dst {
		dst[i] = int8(math.RoundToEven(float64(max(-127, min(127, x[i]*scale)))))
	}
}
func FromFloat16(dst []float32, x []tensor.Float16) {
	for i := range dst {
		dst[i] = x[i].Float32()
	}
}
func ToFloat16(dst []tensor.Float16, x []float32) {
	for i := range dst {
		dst[i] = float16.Fromfloat32(x[i])
	}
}
func FromBFloat16(dst []float32, x []tensor.BFloat16) {
	for i := range dst {
		dst[i] = x[i].Float32()
	}
}
func ToBFloat16(dst []tensor.BFloat16, x []float32) {
	for i := range dst {
		dst[i] = tensor.ToBFloat16(x[i])
	}
}
