package data

import (
	"math"
	"slices"

	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/ir/tensor"
)

// An inference batch has about inferenceValues inputs: enough rows for the matrix kernels, and few
// enough for the activations of a convolution to stay small.
const (
	inferenceValues = 128 * 784
	inferenceRows   = 512
)

// prefetchedRows is the most rows of a batch, which lie scattered, that are fetched ahead.
const prefetchedRows = 256

// Examples is the checked rows of one file or folder.
type Examples struct {
	format *format
	shape  []int // of a row of a batch
	scale  scale
	rows   []int // the number that each example has in the file
	// stored has either all of the file's rows, or just the examples'.
	stored *matrix.Matrix
	// targets has the labels of all of the file's rows, in the type and shape that the loss takes.
	targets *tensor.Tensor
	classes []string
	notes   []string
	closers closers
}

// Len is the number of examples.
func (e *Examples) Len() int { return len(e.rows) }

// Labelled reports whether the examples have labels.
func (e *Examples) Labelled() bool { return e.targets != nil }

// Classes are the names of the classes, or nil if they go by number.
func (e *Examples) Classes() []string { return e.classes }

// Rows is the number that each example has in the file, from 0. It has gaps where rows were dropped.
func (e *Examples) Rows() []int { return e.rows }

// Notes say what a person should know of how the file was read, such as rows that were dropped.
func (e *Examples) Notes() []string { return e.notes }

// BatchSize is a number of rows that suits inference.
func (e *Examples) BatchSize() int {
	return min(max(inferenceValues/tensor.Count(e.shape), 1), inferenceRows)
}

// Batch gives the examples from one position up to another. Labels is nil if there are none.
func (e *Examples) Batch(from, to int) (batch, labels *tensor.Tensor) {
	return e.BatchOver(nil, from, to)
}

// BatchOver is Batch, but may overwrite an earlier batch that nothing reads any more. Several
// goroutines may call either.
func (e *Examples) BatchOver(spare *tensor.Tensor, from, to int) (batch, labels *tensor.Tensor) {
	return e.gather(spare, sequence(from, to))
}

// Close lets go of the files that are mapped. Batches stay valid.
func (e *Examples) Close() error {
	err := e.closers.close()
	e.closers, e.stored = nil, nil
	return err
}

func (e *Examples) gather(spare *tensor.Tensor, examples []int) (batch, labels *tensor.Tensor) {
	shape := append([]int{len(examples)}, e.shape...)
	width := tensor.Count(e.shape)
	for _, example := range examples[:min(len(examples), prefetchedRows)] {
		e.stored.Prefetch(e.storedAt(example))
	}
	if e.format.input.Elem.IsFloat() {
		if batch = spare; batch == nil || batch.DType() != tensor.F32 || !slices.Equal(batch.Shape(), shape) {
			batch = tensor.New(tensor.F32, shape...)
		}
		for i, example := range examples {
			e.readFloats(tensor.Data[float32](batch)[i*width:][:width], e.storedAt(example))
		}
	} else {
		batch = tensor.New(tensor.I64, shape...)
		for i, example := range examples {
			e.readIntegers(tensor.Data[int64](batch)[i*width:][:width], e.storedAt(example))
		}
	}
	if e.targets != nil {
		labels = tensor.New(e.targets.DType(), append([]int{len(examples)}, e.targets.Shape()[1:]...)...)
		size := len(e.targets.Bytes()) / e.targets.Shape()[0]
		for i, example := range examples {
			copy(labels.Bytes()[i*size:][:size], e.targets.Bytes()[e.rows[example]*size:])
		}
	}
	return batch.Cast(e.format.input.Elem), labels
}

func (e *Examples) storedAt(example int) int {
	if e.stored.Len() == len(e.rows) {
		return example
	}
	return e.rows[example]
}

func (e *Examples) readFloats(out []float32, row int) {
	if values := e.stored.Floats(row, out); &values[0] != &out[0] {
		copy(out, values)
	}
	e.scale.apply(out)
}

func (e *Examples) readIntegers(out []int64, row int) {
	stored := e.stored.Tensor(row)
	tensor.ConvertInto(out, stored)
	if fill, ok := number(e.format.Missing); ok && stored.DType().IsFloat() {
		for i, v := range tensor.As[float64](stored) {
			if math.IsNaN(v) {
				out[i] = int64(fill)
			}
		}
	}
}

func sequence(from, to int) []int {
	numbers := make([]int, to-from)
	for i := range numbers {
		numbers[i] = from + i
	}
	return numbers
}
