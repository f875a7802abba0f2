package kernel

import "unsafe"

// lookahead has the blocks of a product fetch, bit by bit, the memory that comes after it. A product
// leaves the memory bus idle, and the copy that follows it would leave the arithmetic idle.
type lookahead struct {
	// The addresses are only hints to the processor, so they need keep nothing alive.
	current, next addressRange
	// pace is the number of bytes to fetch for each multiplication.
	pace float32
}

type addressRange struct{ start, end uintptr }

func addressesOf(x []float32) addressRange {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(x)))
	return addressRange{start, start + 4*uintptr(len(x))}
}

// expect spreads the fetching of two slices over that many multiplications.
func (l *lookahead) expect(first, second []float32, products float32) {
	*l = lookahead{addressesOf(first), addressesOf(second), 4 * float32(len(first)+len(second)) / products}
}

// take gives a loop the address to fetch in its first turn and the step to that of the next, for
// turns of so many multiplications each. With nothing left, it gets an address that is cached.
func (l *lookahead) take(turns, products int) (address, step uintptr) {
	if l.current.start >= l.current.end {
		if l.next.start == l.next.end {
			return uintptr(unsafe.Pointer(l)), 0
		}
		l.current, l.next = l.next, addressRange{}
	}
	address, step = l.current.start, uintptr(int(l.pace*float32(products)))+1
	l.current.start += step * uintptr(turns)
	return address, step
}

// block is the i-th run of that size in x, or as much of it as there is.
func block(x []float32, i, size int) []float32 {
	x = x[min(i*size, len(x)):]
	return x[:min(size, len(x))]
}
