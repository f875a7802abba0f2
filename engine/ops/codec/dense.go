package codec

import (
	"errors"
	"fmt"
	"math"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// grain is the fewest elements that are worth a thread.
const grain = 1 << 16

// A value that cannot be encoded is the node's own work, and would be no better at the next try.
var errNotFinite = role.Fault(errors.New("it holds NaN or infinity"))

// dense codes every element of every tensor on its own, and ignores the base.
type dense struct {
	role.Stateless
	untrained
	threads int
	coded   func(shape []ir.Dim) ir.Type
	encode  func(threads int, t *tensor.Tensor) (ir.Value, error)
	decode  func(threads int, v ir.Value) (*tensor.Tensor, error)
}

func (d dense) spec(name string) *role.Spec {
	return spec(name, func(t ir.Type) (ir.Type, error) { return carrierOf(t, d.coded), nil }, func(threads int) role.Codec {
		opened := d
		opened.threads = threads
		return opened
	})
}

func (d dense) Encode(_ *role.Call, value, _ ir.Value) (ir.Value, error) {
	return encodeTensors(value, func(t *tensor.Tensor) (ir.Value, error) { return d.encode(d.threads, t) })
}

func (d dense) Decode(_ *role.Call, encoded, _ ir.Value, origin ir.Type, _ bool) (ir.Value, error) {
	return decodeTensors(encoded, origin, d.coded, func(v ir.Value) (*tensor.Tensor, error) { return d.decode(d.threads, v) })
}

func f16() role.Component {
	const largest = 65504
	return halves("f16", "Rounds to half precision: half the bytes.", largest, kernel.ToFloat16, kernel.FromFloat16)
}

func bf16() role.Component {
	const largest = 0x1.fep127
	return halves("bf16", "Rounds to bfloat16, which has the range of f32: half the bytes.", largest, kernel.ToBFloat16, kernel.FromBFloat16)
}

func halves[T tensor.Element](name, doc string, largest float32, narrow func([]T, []float32), widen func([]float32, []T)) role.Component {
	codec := dense{
		coded: func(shape []ir.Dim) ir.Type { return ir.TensorType(tensor.DTypeOf[T](), shape) },
		encode: func(threads int, t *tensor.Tensor) (ir.Value, error) {
			if values := tensor.Data[float32](t); !(kernel.MaxAbs(values) <= largest) {
				if !kernel.AllFinite(values) {
					return nil, errNotFinite
				}
				return nil, role.Fault(fmt.Errorf("it holds a number beyond %g, the largest %s; use another codec, or a lower learning_rate", largest, name))
			}
			return convert(threads, t, narrow), nil
		},
		decode: func(threads int, v ir.Value) (*tensor.Tensor, error) {
			return convert(threads, v.(*tensor.Tensor), widen), nil
		},
	}
	return role.Component{
		Role: ir.RoleCodec, Name: name, Doc: doc,
		Describe: func(role.Binding) (*role.Spec, error) { return codec.spec(name), nil },
	}
}

func convert[To, From tensor.Element](threads int, t *tensor.Tensor, loop func([]To, []From)) *tensor.Tensor {
	from, to := tensor.Data[From](t), make([]To, t.Len())
	kernel.For(threads, len(to), grain, func(lo, hi int) { loop(to[lo:hi], from[lo:hi]) })
	return tensor.Of(to, t.Shape()...)
}

// Int8Settings are those of the codec int8.
type Int8Settings struct {
	Block int `toml:"block" doc:"how many numbers share one scale"`
}

func int8Blocks() role.Component {
	return role.Component{
		Role: ir.RoleCodec, Name: "int8", Doc: "Rounds to 8 bits, with a scale for each block: about a quarter of the bytes.",
		Settings: func() any { return &Int8Settings{Block: 128} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := *b.Settings.(*Int8Settings)
			if err := setting.Between("block", s.Block, 8, grain); err != nil {
				return nil, err
			}
			return dense{coded: s.coded, encode: s.encode, decode: s.decode}.spec("int8"), nil
		},
	}
}

// coded is the levels, in the tensor's shape, and the scale of each block.
func (s Int8Settings) coded(shape []ir.Dim) ir.Type {
	blocks, count := -1, 1
	for _, dim := range shape {
		if count *= dim.Size; !dim.Known() {
			count = -1
			break
		}
	}
	if shape != nil && count >= 0 {
		blocks = s.blocks(count)
	}
	return bundleOf(ir.TensorType(tensor.I8, shape), ir.TensorType(tensor.F32, ir.Dims(blocks)))
}

func (s Int8Settings) blocks(count int) int { return (count + s.Block - 1) / s.Block }

func (s Int8Settings) inBlocks(threads, count int, body func(block, lo, hi int)) {
	kernel.For(threads, s.blocks(count), grain/s.Block, func(first, end int) {
		for block := first; block < end; block++ {
			body(block, block*s.Block, min(count, (block+1)*s.Block))
		}
	})
}

func (s Int8Settings) encode(threads int, t *tensor.Tensor) (ir.Value, error) {
	const smallest = 0x1p-126 // below it a scale has no inverse, and its block counts as zeros
	values := tensor.Data[float32](t)
	levels, scales := make([]int8, len(values)), make([]float32, s.blocks(len(values)))
	s.inBlocks(threads, len(values), func(block, lo, hi int) {
		if scales[block] = kernel.MaxAbs(values[lo:hi]) / math.MaxInt8; scales[block] >= smallest {
			kernel.ToInt8(levels[lo:hi], values[lo:hi], 1/scales[block])
		}
	})
	if !kernel.AllFinite(scales) {
		return nil, errNotFinite
	}
	return ir.Bundle{tensor.Of(levels, t.Shape()...), tensor.Vector(scales...)}, nil
}

func (s Int8Settings) decode(threads int, v ir.Value) (*tensor.Tensor, error) {
	parts := v.(ir.Bundle)
	t, scales := parts[0].(*tensor.Tensor), tensor.Data[float32](parts[1].(*tensor.Tensor))
	if len(scales) != s.blocks(t.Len()) {
		return nil, fmt.Errorf("the encoding has %d scales for %d blocks", len(scales), s.blocks(t.Len()))
	}
	if !(kernel.MaxAbs(scales) <= math.MaxFloat32/-math.MinInt8) {
		return nil, errors.New("the encoding has a scale that leads to NaN or infinity")
	}
	levels, values := tensor.Data[int8](t), make([]float32, t.Len())
	s.inBlocks(threads, len(values), func(block, lo, hi int) { kernel.FromInt8(values[lo:hi], levels[lo:hi], scales[block]) })
	return tensor.Of(values, t.Shape()...), nil
}
