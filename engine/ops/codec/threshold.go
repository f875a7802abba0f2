package codec

import "math"

// threshold picks the numbers above a magnitude, and the first few that have just that one.
type threshold struct {
	magnitude uint32
	ties      int
}

// magnitude orders floats by their absolute value.
func magnitude(v float32) uint32 { return math.Float32bits(v) << 1 }

func (t *threshold) takes(v float32) bool {
	m := magnitude(v)
	if m == t.magnitude && t.ties > 0 {
		t.ties--
		return true
	}
	return m > t.magnitude
}

// largest finds the threshold that takes the k largest numbers, but no zeros. It settles the upper
// half of the magnitude's bits with one histogram and the lower with another.
func largest(lists [][]float32, k int) threshold {
	counts := new([1 << 16]int)
	descend := func() uint32 {
		digit := len(counts) - 1
		for ; digit > 0 && counts[digit] < k; digit-- {
			k -= counts[digit]
		}
		clear(counts[:])
		return uint32(digit)
	}
	for _, list := range lists {
		for _, v := range list {
			counts[magnitude(v)>>16]++
		}
	}
	upper := descend()
	for _, list := range lists {
		for _, v := range list {
			if m := magnitude(v); m>>16 == upper {
				counts[uint16(m)]++
			}
		}
	}
	if m := upper<<16 | descend(); m > 0 {
		return threshold{m, k}
	}
	return threshold{}
}
