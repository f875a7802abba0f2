package ir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"

	"bbnode/ir/onnx"
	"bbnode/ir/tensor"
)

// DecodeTensor reads a file that holds one TensorProto, as ONNX's test data does.
func DecodeTensor(data []byte) (*tensor.Tensor, error) {
	var p onnx.TensorProto
	if err := unmarshal(data, &p); err != nil {
		return nil, err
	}
	return new(tensorReader).dense(&p)
}

// elemError is the name of an unsupported element type. It matches [errors.ErrUnsupported].
type elemError string

func (e elemError) Error() string {
	return fmt.Sprintf("the element type %s is not supported", string(e))
}

func (elemError) Is(target error) bool { return target == errors.ErrUnsupported }

// tensorReader reads the tensors of one file, and keeps count of what the limits cover.
type tensorReader struct {
	external    func(location string) ([]byte, error)
	files       map[string]*externalFile
	sparseBytes int
}

type externalFile struct {
	data  []byte
	taken int
}

// dense allocates only in proportion to the data that is really there, never to the shape.
func (r *tensorReader) dense(p *onnx.TensorProto) (*tensor.Tensor, error) {
	elem, shape := decodeElem(p.GetDataType()), tensor.ConvertInts[int](p.GetDims())
	if elem == tensor.Undefined {
		return nil, errors.New("it has no element type")
	}
	if elem.Size() == 0 {
		return nil, elemError(ElemName(elem))
	}
	size, err := tensor.ByteSize(elem, shape)
	if err != nil {
		return nil, err
	}
	data := p.RawData
	if p.GetDataLocation() == onnx.TensorProto_EXTERNAL {
		if data, err = r.externalBytes(decodeMeta(p.ExternalData), size); err != nil {
			return nil, err
		}
	} else if len(data) == 0 {
		data = typedData(p, elem).Bytes()
	}
	t, err := tensor.FromBytes(elem, shape, data)
	if err == nil && elem == tensor.Bool {
		// Go's bool must be 0 or 1, but a file's need not.
		raw, _ := tensor.FromBytes(tensor.U8, shape, data)
		t = raw.Cast(tensor.Bool)
	}
	return t, err
}

// typedData has the bytes of the elements that p keeps in the field for their type.
func typedData(p *onnx.TensorProto, elem tensor.DType) *tensor.Tensor {
	switch elem {
	case tensor.F32:
		return tensor.Vector(p.FloatData...)
	case tensor.F64:
		return tensor.Vector(p.DoubleData...)
	case tensor.I64:
		return tensor.Vector(p.Int64Data...)
	case tensor.U32, tensor.U64:
		return tensor.Vector(p.Uint64Data...).Cast(elem)
	case tensor.F16, tensor.BF16: // kept as their bits
		return tensor.Vector(p.Int32Data...).Cast(tensor.U16)
	}
	return tensor.Vector(p.Int32Data...).Cast(elem)
}

func (r *tensorReader) externalBytes(where map[string]string, size int) ([]byte, error) {
	location := where["location"]
	file, err := r.open(location)
	if err != nil {
		return nil, err
	}
	offset, err := strconv.Atoi(cmp.Or(where["offset"], "0"))
	if err != nil || offset < 0 {
		return nil, fmt.Errorf("%q is no offset into %s", where["offset"], location)
	}
	if length, ok := where["length"]; ok && length != strconv.Itoa(size) {
		return nil, fmt.Errorf("its shape takes %d bytes, but its length in %s is %s", size, location, length)
	}
	if offset > len(file.data) || size > len(file.data)-offset {
		return nil, fmt.Errorf("it takes %d bytes at offset %d of %s, which has only %d: that file is cut short, or from another export",
			size, offset, location, len(file.data))
	}
	if file.taken += size; file.taken > maxExternalReads*len(file.data) {
		return nil, fmt.Errorf("tensors take the bytes of %s more than %d times over", location, maxExternalReads)
	}
	return file.data[offset : offset+size : offset+size], nil
}

func (r *tensorReader) open(location string) (*externalFile, error) {
	if file := r.files[location]; file != nil {
		return file, nil
	}
	if !filepath.IsLocal(location) {
		return nil, fmt.Errorf("its data is in %q, but must be in the ONNX file's folder or below", location)
	}
	if r.external == nil {
		return nil, fmt.Errorf("its data is in the separate file %s, which was not given", location)
	}
	data, err := r.external(location)
	if err != nil {
		return nil, fmt.Errorf("its data is in the separate file %s, which must stay beside the ONNX file: %w", location, err)
	}
	if bytes.HasPrefix(data, []byte(lfsPrefix)) {
		return nil, fmt.Errorf("%s: %s", location, lfsMessage)
	}
	if r.files == nil {
		r.files = map[string]*externalFile{}
	}
	r.files[location] = &externalFile{data: data}
	return r.files[location], nil
}

// sparse gives the dense form of p.
func (r *tensorReader) sparse(p *onnx.SparseTensorProto) (*tensor.Tensor, error) {
	values, err := r.dense(p.GetValues())
	if err != nil {
		return nil, err
	}
	indices, err := r.dense(p.GetIndices())
	if err != nil {
		return nil, fmt.Errorf("its indices: %w", err)
	}
	shape := tensor.ConvertInts[int](p.GetDims())
	size, err := tensor.ByteSize(values.DType(), shape)
	if err != nil {
		return nil, err
	}
	if size > maxSparseBytes-r.sparseBytes {
		return nil, fmt.Errorf("the file's sparse tensors would take more than %d MiB; store them dense", maxSparseBytes>>20)
	}
	r.sparseBytes += size

	// An index is one position in the flattened tensor, or one coordinate for each dimension.
	bounds := shape
	if indices.Rank() == 1 {
		bounds = []int{tensor.Count(shape)}
	}
	if indices.DType() != tensor.I64 || indices.Len() != values.Len()*len(bounds) {
		return nil, fmt.Errorf("the indices %v do not fit the sparse values %v", indices, values)
	}
	dense, width, coordinates := tensor.New(values.DType(), shape...), values.DType().Size(), tensor.Data[int64](indices)
	for i := range values.Len() {
		at := 0
		for axis, bound := range bounds {
			c := int(coordinates[i*len(bounds)+axis])
			if c < 0 || c >= bound {
				return nil, fmt.Errorf("the sparse index %d is outside the shape %v", c, shape)
			}
			at = at*bound + c
		}
		copy(dense.Bytes()[at*width:], values.Bytes()[i*width:][:width])
	}
	return dense, nil
}

func encodeTensor(name string, t *tensor.Tensor) *onnx.TensorProto {
	return &onnx.TensorProto{
		Name: optional(name), DataType: new(int32(t.DType())), Dims: tensor.ConvertInts[int64](t.Shape()), RawData: t.Bytes(),
	}
}

// decodeElem maps numbers that no DType can hold to one that is as unsupported as they are.
func decodeElem(code int32) tensor.DType {
	return tensor.DType(min(uint32(code), math.MaxUint8))
}
