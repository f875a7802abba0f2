package cpu

import (
	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/shape"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{
		"Softmax":    bindSoftmax(func(y, x, _ []float32, n int) { kernel.Softmax(y, x, n) }),
		"LogSoftmax": bindSoftmax(func(y, x, _ []float32, n int) { kernel.LogSoftmax(y, x, n) }),
	})
	register(ir.DomainKernel, ops{
		"SoftmaxGrad":    bindSoftmax(kernel.SoftmaxGrad),
		"LogSoftmaxGrad": bindSoftmax(kernel.LogSoftmaxGrad),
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

// bindSoftmax runs f along one axis or, before opset 13, along all axes from that one on.
func bindSoftmax(f rowFunc) eval.Binder {
	return func(n *ir.Node) (eval.Kernel, error) {
		joined, fallback := n.Opset() < 13, int64(-1)
		if joined {
			fallback = 1
		}
		along := ir.Attr(n, "axis", fallback)
		return widened(asF32, 1, func(c *eval.Call) error {
			first, second := c.Tensor(0), c.Tensor(len(c.In)-1)
			axis, err := shape.Axis(along, first.Rank())
			if err != nil {
				return err
			}
			if err := requireShape("the gradient", first, second.Shape()...); err != nil {
				return err
			}
			// In place, each row would wait for the masked store that ends the one before.
			job := rowsJob{f, allocFloats(c, 0, first.Shape()...), floatsOf(first), floatsOf(second), first.Shape()[axis]}
			switch inner := tensor.Count(first.Shape()[axis+1:]); {
			case first.Len() == 0:
			case joined || inner == 1:
				job.n *= inner
				job.run(c.Threads)
			default:
				job.runAcross(c, inner)
			}
			return nil
		}), nil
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
