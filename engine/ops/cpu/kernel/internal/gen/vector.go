package main

import (
	"fmt"
	"math"
	"slices"
)

// op emits a vector operation into a new register.
func (f *function) op(template string, operands ...any) vec {
	return vec(f.result('v', template, operands...))
}

// scalar has a float32 argument in every lane.
func (f *function) scalar(name string) vec { return f.op(f.splatArgument, f.argument(name, "", 0)) }

// give makes the first lane of v the result of that name.
func (f *function) give(name string, v vec) { f.emit(f.storeResult, v, f.argument(name, "", 0)) }

// bits has a constant in every lane. Constants are loaded where they are used: that costs little,
// and AVX2 has too few registers to keep them.
func (f *function) bits(pattern uint32) vec {
	if pattern == 0 {
		return f.op(f.zero)
	}
	if !slices.Contains(f.constants, pattern) {
		f.constants = append(f.constants, pattern)
	}
	return f.op(f.splatConstant, fmt.Sprintf("constants<>+%d(SB)", floatSize*slices.Index(f.constants, pattern)))
}

func (f *function) number(x float64) vec { return f.bits(math.Float32bits(float32(x))) }

const signBit = 1 << 31

func (f *function) abs(x vec) vec  { return f.op(f.and, x, f.bits(signBit-1)) }
func (f *function) sign(x vec) vec { return f.op(f.and, x, f.bits(signBit)) }

func (f *function) times(x vec, factor float64) vec { return f.op(f.mul, x, f.number(factor)) }

// mulAdd is a·b + c, rounded once.
func (f *function) mulAdd(a, b, c vec) vec {
	sum := f.op(f.move, c)
	f.emit(f.addProduct, sum, a, b)
	return sum
}

// polynomial takes its coefficients from the highest power down.
func (f *function) polynomial(x vec, coefficients ...float64) vec {
	sum := f.number(coefficients[0])
	for _, c := range coefficients[1:] {
		next := f.number(c)
		f.emit(f.addProduct, next, sum, x)
		sum = next
	}
	return sum
}

// greater is the larger of a and b, or NaN if either is: a NaN's bits survive the "or".
func (f *function) greater(a, b vec) vec { return f.op(f.or, f.op(f.max, a, b), f.op(f.max, b, a)) }

// gate is zero where y is at most zero, and g elsewhere: the gradient of a ReLU.
func (f *function) gate(g, y vec) vec {
	zero := f.number(0)
	return f.op(f.ifAtMost, y, zero, zero, g)
}

// across combines all the lanes of the vectors, and has the result in every lane.
func (f *function) across(combine string, vectors ...vec) vec {
	v := vectors[0]
	for _, other := range vectors[1:] {
		v = f.op(combine, v, other)
	}
	for _, swap := range f.swap {
		v = f.op(combine, v, f.op(swap, v))
	}
	return v
}

// zeros gives n new vectors of zeros.
func (f *function) zeros(n int) []vec {
	vectors := make([]vec, n)
	for i := range vectors {
		vectors[i] = f.op(f.zero)
	}
	return vectors
}

// first is the mask of the first count lanes.
func (f *function) first(count reg) laneMask {
	return laneMask(f.result(f.maskClass, f.firstLanes, count))
}

// readInto loads the lanes of a mask, or all if it is empty; write stores them.
func (f *function) readInto(v vec, from address, m laneMask) vec {
	if m == "" {
		f.emit(f.load, v, from)
	} else {
		f.emit(f.loadFirst, v, from, m)
	}
	return v
}

func (f *function) read(from address, m laneMask) vec { return f.readInto(vec(f.fresh('v')), from, m) }

func (f *function) write(v vec, to address, m laneMask) {
	if m == "" {
		f.emit(f.store, v, to)
	} else {
		f.emit(f.storeFirst, v, to, m)
	}
}

// vectorSize is the number of bytes in a vector.
func (f *function) vectorSize() int { return f.lanes * floatSize }
