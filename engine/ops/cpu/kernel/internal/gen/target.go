package main

import "strconv"

// target is an instruction set. Its operations are templates of lines separated by "; ", in which
// {0} is the result, if there is one, and {1}, {2} and so on are operands. {v}, {w}, {r}, {s} and
// {k} are new vector, vector, integer, integer and mask registers; {a} is a new label.
type target struct {
	name, arch, preamble string
	// lanes is the number of float32 in a vector.
	lanes int
	// The largest blocks of a product whose sums fit in registers.
	tileRows, tileVectors, dotRows int
	// registers lists the real registers of each class: 'r', 'v' and 'k'.
	registers map[byte][]string
	// maskClass is the class of register that says which lanes count.
	maskClass byte
	// address spells an address, after emitting what it takes to compute it.
	address func(*function, address) string

	integerOps
	vectorOps
	conversionOps
}

// integerOps work on pointers and counts. Those of two operands change the first.
type integerOps struct {
	loadWord, loadInt32, set, plus, minus, mask, shift, atLeast, atMost string
	// prefetch asks for the line at {0}, which may be any address, to come to the second cache.
	prefetch                                          string
	jump, jumpIfLess, jumpIfZero, jumpUnlessZero, ret string
}

type vectorOps struct {
	zero, move, load, store, splat, splatArgument, splatConstant, storeResult string
	// firstLanes makes a mask from a count of 0 to lanes. loadFirst gives zero in the other lanes,
	// and neither it nor storeFirst touches their memory. keepFirst takes them from {3}.
	firstLanes, loadFirst, storeFirst, keepFirst string
	// addProduct adds {1}·{2} to {0}. max and min give NaN if {2} is NaN, and may if {1} is.
	add, sub, mul, div, sqrt, max, min, addProduct string
	and, or, xor, addInt, maxInt                   string
	shiftLeft, shiftRight                          string
	// These give {3} where the comparison of {1} with {2} holds, and {4} elsewhere.
	ifLess, ifAtMost, ifEqual string
	// even and odd take every other lane of {1} and then of {2}; zipLow and zipHigh undo that.
	even, odd, zipLow, zipHigh string
	// swap[i] exchanges the lanes whose numbers differ in bit i.
	swap []string
}

// conversionOps move one vector's worth of elements of other types.
type conversionOps struct {
	loadUint8, loadInt8, loadUint16, loadFloat16 string
	storeInt8, storeUint16, storeFloat16         string
	intToFloat, floatToInt                       string
	// These hold half as many elements: float64 in registers, float32 for loadWide and storeNarrow.
	splatArgument64, loadWide, storeNarrow, add64, mul64 string
}

// numbered gives the names prefix+from to prefix+to.
func numbered(prefix string, from, to int) []string {
	var names []string
	for i := from; i <= to; i++ {
		names = append(names, prefix+strconv.Itoa(i))
	}
	return names
}
