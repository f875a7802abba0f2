package cpu

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() { register("", ops{"Dropout": bindDropout}) }

func bindDropout(n *ir.Node) (eval.Kernel, error) {
	allButTheMode := func(d tensor.DType) tensor.DType {
		if d == tensor.Bool {
			return d
		}
		return asFloat(d)
	}
	k := widened(allButTheMode, 1, typed{f32: dropout[float32](n), f64: dropout[float64](n)}.run)
	return func(c *eval.Call) error {
		if x := c.Tensor(0); !x.DType().IsFloat() {
			return fmt.Errorf("the data must be floats, but is %v", x)
		}
		return k(c)
	}, nil
}

// randomness is the method by which an [eval.Options.Env] gives Dropout its random numbers. Without
// it, a node draws the same mask on every run, from its attribute seed.
type randomness interface {
	Random() *rand.Rand
}

func dropout[T float32 | float64](n *ir.Node) eval.Kernel {
	seed := uint64(ir.Attr(n, "seed", int64(0)))
	return func(c *eval.Call) error {
		ratio, ratioErr := numberOf(c, 1, 0.5)
		training, modeErr := numberOf[uint8](c, 2, 0)
		if err := errors.Join(ratioErr, modeErr); err != nil {
			return err
		}
		x := c.Tensor(0)
		if training == 0 || ratio == 0 {
			if c.Wants(1) {
				repeat(c.Alloc(1, tensor.Bool, x.Shape()...).Bytes(), []byte{1})
			}
			return identity(c)
		}
		if !(ratio > 0 && ratio < 1) {
			return fmt.Errorf("the ratio is %v, but must be at least 0 and below 1", ratio)
		}
		var mask []uint8
		if c.Wants(1) {
			mask = c.Alloc(1, tensor.Bool, x.Shape()...).Bytes()
		} else {
			mask = scratchOf[uint8](c, x.Len())
		}
		var source rand.PCG
		source.Seed(seed, 0)
		if env, ok := c.Env.(randomness); ok && env.Random() != nil {
			source.Seed(env.Random().Uint64(), env.Random().Uint64())
		}
		drawMask(mask, &source, ratio)
		factors := [2]T{0, T(1 / (1 - ratio))}
		dst := tensor.Data[T](c.Overwrite(0, 0))
		for i, v := range tensor.Data[T](x) {
			dst[i] = v * factors[mask[i]&1]
		}
		return nil
	}
}

// drawMask sets a share ratio of mask to 0 and the rest to 1. A draw serves four elements, so the
// ratio is rounded to a multiple of 2⁻¹⁶.
func drawMask(mask []uint8, source *rand.PCG, ratio float64) {
	limit := uint32(ratio*(1<<16)+0.5) - 1
	for len(mask) > 0 {
		bits := source.Uint64()
		four := [4]uint8{
			uint8((limit - uint32(uint16(bits))) >> 31), uint8((limit - uint32(uint16(bits>>16))) >> 31),
			uint8((limit - uint32(uint16(bits>>32))) >> 31), uint8((limit - uint32(bits>>48)) >> 31),
		}
		if len(mask) < len(four) {
			copy(mask, four[:])
			return
		}
		*(*[4]uint8)(mask), mask = four, mask[4:]
	}
}
