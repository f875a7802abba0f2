package cpu

import (
	"math"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Softmax":    bindSoftmax(func(y, x, _ []float32, n int) { kernel.Softmax(y, x, n) }, math.Exp),
		"LogSoftmax": bindSoftmax(func(y, x, _ []float32, n int) { kernel.LogSoftmax(y, x, n) }, func(x float64) float64 { return x }),
	})
	register(ir.DomainKernel, ops{
		"SoftmaxGrad":    bindSoftmax(kernel.SoftmaxGrad, nil),
		"LogSoftmaxGrad": bindSoftmax(kernel.LogSoftmaxGrad, nil),
	})
}

// rowFunc computes rows of n elements from those of one or two inputs. It can work in place of the
// first.
type rowFunc func(dst, first, second []float32, n int)

// rowsJob is the job of a rowFunc.
type rowsJob struct {
	f                  rowFunc
	dst, first, second []float32
	n                  int
}

func (j rowsJob) run(threads int) {
	kernel.ForWith(threads, len(j.dst)/j.n, kernel.ElementGrain(j.n), j, func(j rowsJob, lo, hi int) {
		lo, hi = lo*j.n, hi*j.n
		j.f(j.dst[lo:hi], j.first[lo:hi], j.second[lo:hi], j.n)
	})
}

// bindSoftmax runs f along one axis or, before opset 13, along all axes from that one on. For f64
// the result is fromLog, if there is one, of each probability's logarithm.
func bindSoftmax(f rowFunc, fromLog func(float64) float64) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		joined, fallback := n.Opset() < 13, int64(-1)
		if joined {
			fallback = 1
		}
		along := ir.Attr(n, "axis", fallback)
		run := func(c *eval.Call) error {
			first, second := c.Tensor(0), c.Tensor(len(c.In)-1)
			axis, err := shape.Axis(along, first.Rank())
			if err != nil {
				return err
			}
			if err := requireShape("the gradient", first, second.Shape()...); err != nil {
				return err
			}
			// In place, each row would wait for the masked store that ends the one before.
			y := c.Alloc(0, first.DType(), first.Shape()...)
			_, size, inner := around(first.Shape(), axis)
			if joined {
				size, inner = size*inner, 1
			}
			switch {
			case first.Len() == 0:
			case first.DType() == tensor.F64:
				softmax64(tensor.Data[float64](y), tensor.Data[float64](first), size, inner, fromLog)
			case inner == 1:
				rowsJob{f, floatsOf(y), floatsOf(first), floatsOf(second), size}.run(c.Threads)
			default:
				rowsJob{f, floatsOf(y), floatsOf(first), floatsOf(second), size}.runAcross(c, inner)
			}
			return nil
		}
		if fromLog == nil {
			return inF32(1, run), nil
		}
		return widened(asFloat, 1, run), nil
	}
}

// softmax64 takes rows of n elements that lie inner apart.
func softmax64(y, x []float64, n, inner int, fromLog func(float64) float64) {
	for row := range len(x) / n {
		first := row/inner*n*inner + row%inner
		most, sum, end := math.Inf(-1), 0.0, first+n*inner
		for i := first; i < end; i += inner {
			most = max(most, x[i])
		}
		for i := first; i < end; i += inner {
			sum += math.Exp(x[i] - most)
		}
		for i, shift := first, math.Log(sum); i < end; i += inner {
			y[i] = fromLog(x[i] - most - shift)
		}
	}
}

// runAcross is run for rows whose elements lie inner apart. It transposes a block at a time.
func (j rowsJob) runAcross(c *eval.Call, inner int) {
	size := j.n * inner
	block := rowsJob{f: j.f, first: c.Scratch(size), second: c.Scratch(size), n: j.n}
	block.dst = block.first
	transpose := func(dst, src []float32, rows, cols int) {
		kernel.Copy(kernel.RowMajor(dst, rows).T(), kernel.RowMajor(src, cols), rows, cols)
	}
	for at := 0; at < len(j.dst); at += size {
		transpose(block.first, j.first[at:], j.n, inner)
		transpose(block.second, j.second[at:], j.n, inner)
		block.run(c.Threads)
		transpose(j.dst[at:], block.dst, inner, j.n)
	}
}
