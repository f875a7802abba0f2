// Package safetensors reads and writes named tensors in the file format that PyTorch's
// load_state_dict is fed from.
package safetensors

import (
	"fmt"
	"io"

	format "github.com/nlpodyssey/safetensors"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// metadataKey is the one name in a file's header that is not a tensor's.
const metadataKey = "__metadata__"

var toFormat = map[tensor.DType]format.DType{
	tensor.F16: format.F16, tensor.BF16: format.BF16, tensor.F32: format.F32, tensor.F64: format.F64,
	tensor.I8: format.I8, tensor.I16: format.I16, tensor.I32: format.I32, tensor.I64: format.I64,
	tensor.U8: format.U8, tensor.U16: format.U16, tensor.U32: format.U32, tensor.U64: format.U64,
	tensor.Bool: format.BOOL,
}

// Read gives the tensors of a file, in the order of their data. They share data's memory.
func Read(data []byte) (ir.Params, error) {
	file, err := format.Deserialize(data)
	if err != nil {
		return nil, fmt.Errorf("not a safetensors file, or a damaged one: %w", err)
	}
	params := make(ir.Params, file.Len())
	for i, named := range file.Tensors() {
		stored := named.TensorView
		t, err := tensor.FromBytes(fromFormat(stored.DType()), tensor.ConvertInts[int](stored.Shape()), stored.Data())
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", named.Name, err)
		}
		params[i] = ir.Param{Name: named.Name, Tensor: t}
	}
	return params, nil
}

// Write writes the tensors, whose names must differ. Equal params give equal bytes.
func Write(w io.Writer, params ir.Params) error {
	views := make(map[string]view, len(params))
	for _, p := range params {
		if _, taken := views[p.Name]; taken || p.Name == metadataKey {
			return fmt.Errorf("the name %q is taken in a safetensors file", p.Name)
		}
		views[p.Name] = view{p.Tensor}
	}
	return format.SerializeToWriter(views, map[string]string{"format": "pt"}, w)
}

// view stands in for the library's own TensorView, which cannot hold a scalar.
type view struct{ t *tensor.Tensor }

func (v view) DType() format.DType { return toFormat[v.t.DType()] }
func (v view) Shape() []uint64     { return tensor.ConvertInts[uint64](v.t.Shape()) }
func (v view) Data() []byte        { return v.t.Bytes() }
func (v view) DataLen() uint64     { return uint64(len(v.t.Bytes())) }

func fromFormat(stored format.DType) tensor.DType {
	for dtype, d := range toFormat {
		if d == stored {
			return dtype
		}
	}
	return tensor.Undefined
}
