package cpu

import (
	"fmt"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	register("", ops{"MatMul": bindProduct, "Gemm": bindProduct})
	register(ir.DomainKernel, ops{"FusedMatMul": bindProduct})
}

// matrixProduct is Y = alpha·A·B + beta·C, through a ReLU if asked. MatMul and Gemm are cases of it.
type matrixProduct struct {
	a, b        matrixView
	perm        []int64
	alpha, beta float32
	relu        bool
	// matricesOnly is Gemm's rule that A and B have two axes.
	matricesOnly bool
}

func bindProduct(n *ir.Node) (eval.Kernel, error) {
	view := func(name string) matrixView {
		return matrixView{ir.Attr[[]int64](n, "perm"+name, nil), switchedOn(n, "flatten"), switchedOn(n, "trans"+name)}
	}
	op := &matrixProduct{
		a: view("A"), b: view("B"), perm: ir.Attr[[]int64](n, "permY", nil),
		alpha: ir.Attr(n, "alpha", float32(1)), beta: ir.Attr(n, "beta", float32(1)),
		relu: switchedOn(n, "relu"), matricesOnly: n.Op == "Gemm",
	}
	return widened(asWide, 1, op.run), nil
}

func (op *matrixProduct) run(c *eval.Call) error {
	a, b, addend := c.Tensor(0), c.Tensor(1), c.Tensor(2)
	if op.matricesOnly && (a.Rank() != 2 || b.Rank() != 2) {
		return fmt.Errorf("the inputs must be matrices, but are %v and %v", a, b)
	}
	if a.DType() != b.DType() || addend != nil && addend.DType() != a.DType() {
		return fmt.Errorf("the inputs must all have one element type, but the first two are %v and %v", a, b)
	}
	p := eval.State[productPlan](c)
	if err := p.plan(a.Shape(), b.Shape(), op.a, op.b, op.perm); err != nil {
		return fmt.Errorf("cannot multiply %v by %v: %w", a, b, err)
	}
	if err := op.checkAddend(p, addend); err != nil {
		return err
	}
	y := c.Alloc(0, a.DType(), p.shape...)
	if y.Len() == 0 {
		return nil
	}
	switch a.DType() {
	case tensor.F32:
		op.runFloats(c.Threads, p, y, a, b, addend)
	case tensor.F64:
		multiplyPlainly[float64](op, p, y, a, b, addend)
	case tensor.I64:
		multiplyPlainly[int64](op, p, y, a, b, addend)
	default:
		multiplyPlainly[uint64](op, p, y, a, b, addend)
	}
	return nil
}

// addendSize is the rows and columns of C, each of which is 1 where C is broadcast.
func addendSize(addend *tensor.Tensor) (rows, cols int) {
	size := [2]int{1, 1}
	copy(size[2-addend.Rank():], addend.Shape())
	return size[0], size[1]
}

func (op *matrixProduct) checkAddend(p *productPlan, addend *tensor.Tensor) error {
	if addend == nil {
		return nil
	}
	if addend.Rank() <= 2 {
		if rows, cols := addendSize(addend); (rows == 1 || op.matricesOnly && rows == p.m) && (cols == 1 || cols == p.n) {
			return nil
		}
	}
	return fmt.Errorf("%v cannot be added to a product of the shape %v", addend, p.shape)
}

// floatProducts is the job of a batch of f32 products.
type floatProducts struct {
	plan *productPlan
	kernel.Product
	threads int
}

func (op *matrixProduct) runFloats(threads int, p *productPlan, y, a, b, addend *tensor.Tensor) {
	matrix := func(t *tensor.Tensor, s *matrixStack) kernel.Matrix {
		return kernel.Matrix{Data: floatsOf(t), RowStride: s.stride(2), ColStride: s.stride(1)}
	}
	job := floatProducts{p, kernel.Product{M: p.m, N: p.n, K: p.k, A: matrix(a, &p.a), B: matrix(b, &p.b), C: matrix(y, &p.y)}, 1}
	if p.count() == 1 || p.count() < threads && kernel.ProductGrain(p.m, p.n, p.k/threads) == 1 {
		job.threads, threads = threads, 1 // each product is shared, and not the batch of them
	}
	fused := op.alpha == 1 && (addend == nil || op.beta == 1 && addend.Len() == p.n && addend.Rank() > 0 && addend.Shape()[addend.Rank()-1] == p.n)
	if fused {
		job.Bias, job.Relu = floatsOf(addend), op.relu
	}
	kernel.ForWith(threads, p.count(), kernel.ProductGrain(p.m, p.n, p.k), job, func(job floatProducts, lo, hi int) {
		product := job.Product
		for i := lo; i < hi; i++ {
			a, b, y := job.plan.offsets(i)
			if product.C.Data = job.C.Data[y:]; product.K > 0 {
				product.A.Data, product.B.Data = job.A.Data[a:], job.B.Data[b:]
			}
			kernel.Gemm(job.threads, product)
		}
	})
	switch {
	case fused:
	case addend == nil && !op.relu:
		kernel.Scale(job.C.Data, job.C.Data, op.alpha)
	default:
		finishProducts[float32](op, p, y, addend)
	}
}

func multiplyPlainly[T wide](op *matrixProduct, p *productPlan, y, a, b, addend *tensor.Tensor) {
	results, left, right := tensor.Data[T](y), tensor.Data[T](a), tensor.Data[T](b)
	clear(results)
	resultStep, rightStep := p.y.stride(1), p.b.stride(1)
	for item := range p.count() {
		atA, atB, atY := p.offsets(item)
		for i := range p.m {
			row := results[atY+i*p.y.stride(2):]
			for k := range p.k {
				factor, terms := left[atA+i*p.a.stride(2)+k*p.a.stride(1)], right[atB+k*p.b.stride(2):]
				for j := range p.n {
					row[j*resultStep] += factor * terms[j*rightStep]
				}
			}
		}
	}
	finishProducts[T](op, p, y, addend)
}

// finishProducts applies alpha, C and the ReLU to plain products.
func finishProducts[T wide](op *matrixProduct, p *productPlan, y, addend *tensor.Tensor) {
	// A factor of 1 must not take a large integer through floating point.
	scaled := func(v T, factor float32) T {
		if factor == 1 {
			return v
		}
		return T(float64(v) * float64(factor))
	}
	results, terms, rows, cols := tensor.Data[T](y), []T{0}, 1, 1
	if addend != nil {
		terms = tensor.Data[T](addend)
		rows, cols = addendSize(addend)
	}
	for item := range p.count() {
		_, _, start := p.offsets(item)
		for i := range p.m {
			for j := range p.n {
				v := &results[start+i*p.y.stride(2)+j*p.y.stride(1)]
				if *v = scaled(*v, op.alpha) + scaled(terms[min(i, rows-1)*cols+min(j, cols-1)], op.beta); op.relu {
					*v = max(*v, 0)
				}
			}
		}
	}
}
