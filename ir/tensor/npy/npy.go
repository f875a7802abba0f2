// Package npy reads and writes NumPy's .npy files.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir/tensor"
)

// Magic begins every .npy file.
const Magic = "\x93NUMPY"

// alignment is what NumPy pads a header to, so that mapped data is aligned.
const alignment = 64

var codes = map[tensor.DType]string{
	tensor.F16: "f2", tensor.F32: "f4", tensor.F64: "f8", tensor.Bool: "b1",
	tensor.I8: "i1", tensor.I16: "i2", tensor.I32: "i4", tensor.I64: "i8",
	tensor.U8: "u1", tensor.U16: "u2", tensor.U32: "u4", tensor.U64: "u8",
}

var errCutShort = errors.New("the .npy file is cut short in its header")

// Read decodes a .npy file. The tensor shares the bytes of data, unless the file is big-endian or
// in Fortran's order.
func Read(data []byte) (*tensor.Tensor, error) {
	text, body, err := splitHeader(data)
	if err != nil {
		return nil, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil, err
	}
	t, err := tensor.FromBytes(h.dtype, h.shape, body)
	if err != nil {
		return nil, fmt.Errorf("the .npy file does not hold what its header says: %w", err)
	}
	if h.bigEndian {
		t = t.Clone()
		for element := range slices.Chunk(t.Bytes(), h.dtype.Size()) {
			slices.Reverse(element)
		}
	}
	if h.fortran && t.Rank() > 1 {
		t = toRowMajor(t)
	}
	return t, nil
}

// Write encodes t as a .npy file. NumPy has no bfloat16, so that type is widened to float32.
func Write(w io.Writer, t *tensor.Tensor) error {
	if t.DType() == tensor.BF16 {
		t = t.Cast(tensor.F32)
	}
	var shape strings.Builder
	for _, n := range t.Shape() {
		fmt.Fprintf(&shape, "%d, ", n)
	}
	text := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s), }", codes[t.DType()], shape.String())
	const before = len(Magic) + 4
	text += strings.Repeat(" ", alignment-1-(before+len(text))%alignment) + "\n"
	head := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text)))
	if _, err := w.Write(append(head, text...)); err != nil {
		return err
	}
	_, err := w.Write(t.Bytes())
	return err
}

func splitHeader(data []byte) (text string, body []byte, err error) {
	rest, ok := bytes.CutPrefix(data, []byte(Magic))
	if !ok {
		return "", nil, errors.New("this is not a .npy file; write it with numpy.save")
	}
	if len(rest) < 6 {
		return "", nil, errCutShort
	}
	var size uint64
	switch version := rest[0]; version {
	case 1:
		size, rest = uint64(binary.LittleEndian.Uint16(rest[2:])), rest[4:]
	case 2, 3:
		size, rest = uint64(binary.LittleEndian.Uint32(rest[2:])), rest[6:]
	default:
		return "", nil, fmt.Errorf("version %d of the .npy format is not supported", version)
	}
	if size > uint64(len(rest)) {
		return "", nil, errCutShort
	}
	return string(rest[:size]), rest[size:], nil
}

type header struct {
	dtype              tensor.DType
	shape              []int
	bigEndian, fortran bool
}

// A header is a Python dictionary with three keys, in any order.
var (
	descrKey = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]*)['"]`)
	orderKey = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeKey = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseHeader(text string) (header, error) {
	descr, order, shape := descrKey.FindStringSubmatch(text), orderKey.FindStringSubmatch(text), shapeKey.FindStringSubmatch(text)
	if order == nil || shape == nil {
		return header{}, errors.New("the header of the .npy file is damaged")
	}
	if descr == nil {
		return header{}, errors.New("the .npy file holds records with named fields; save a plain array of numbers")
	}
	h := header{bigEndian: descr[1] == ">", fortran: order[1] == "True"}
	for dtype, code := range codes {
		if code == descr[2] {
			h.dtype = dtype
		}
	}
	if h.dtype == tensor.Undefined {
		return header{}, fmt.Errorf("the .npy file holds elements of type %.20q; save an array of real numbers, as with astype(\"float32\")", descr[2])
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		n, err := strconv.Atoi(strings.TrimSuffix(word, "L")) // Python 2 marks long integers
		if err != nil {
			return header{}, fmt.Errorf("the .npy file has the dimension %.20q, which no array here can have", word)
		}
		h.shape = append(h.shape, n)
	}
	return h, nil
}

// toRowMajor reorders the elements of t, whose first index varies fastest.
func toRowMajor(t *tensor.Tensor) *tensor.Tensor {
	shape, size := t.Shape(), t.DType().Size()
	strides := make([]int, len(shape))
	for axis := range shape {
		strides[axis] = tensor.Count(shape[:axis]) * size
	}
	out := tensor.New(t.DType(), shape...)
	index, from := make([]int, len(shape)), 0
	for element := range slices.Chunk(out.Bytes(), size) {
		copy(element, t.Bytes()[from:])
		for axis := len(shape) - 1; axis >= 0; axis-- {
			from += strides[axis]
			if index[axis]++; index[axis] < shape[axis] {
				break
			}
			from -= index[axis] * strides[axis]
			index[axis] = 0
		}
	}
	return out
}
