package main

import "math"

func activations(u *unit) {
	u.unary("relu", func(f *function, x vec) vec { return f.op(f.max, f.number(0), x) })
	u.binary("reluGrad", (*function).gate)
	u.lengthy("exp", (*function).exp)
	u.lengthy("sigmoid", (*function).sigmoid)
	u.lengthy("tanh", (*function).tanh)
	u.lengthy("erf", (*function).erf)
	u.lengthy("gelu", func(f *function, x vec) vec {
		below, _ := f.normal(x)
		return f.op(f.mul, x, below)
	})
	u.kernel("geluGrad", "(dst, dy, x []float32)", func(f *function) {
		dst, dy, x := f.base("dst"), f.base("dy"), f.base("x")
		f.extentOf(f.length("dst")).sweepBranching(func(c cursor) {
			v := c.load(x)
			below, bell := f.normal(v)
			c.store(dst, f.op(f.mul, f.mulAdd(f.times(v, 1/math.Sqrt(2*math.Pi)), bell, below), c.load(dy)))
		})
	})
}

// lengthy is like unary, for a long formula.
func (u *unit) lengthy(name string, formula func(f *function, x vec) vec) {
	u.kernel(name, "(dst, x []float32)", func(f *function) {
		dst, x := f.base("dst"), f.base("x")
		f.extentOf(f.length("dst")).sweepBranching(func(c cursor) { c.store(dst, formula(f, c.load(x))) })
	})
}

// exp writes x as n·ln 2 + r, and multiplies a polynomial in r by 2ⁿ. What would be nearly
// denormal becomes zero.
func (f *function) exp(x vec) vec {
	const (
		lowest, highest = -86.5, 89
		// Adding this rounds to an integer n, and leaves the exponent bits of 2ⁿ⁻¹ at the low end.
		// The polynomial is doubled to match, since 2¹²⁸ does not exist.
		rounder = 3<<22 + 126
		ln2High = 0.693359375
	)
	r := f.op(f.min, f.number(highest), f.op(f.max, f.number(lowest), x))
	rounded := f.mulAdd(r, f.number(math.Log2E), f.number(rounder))
	n := f.op(f.sub, rounded, f.number(rounder))
	f.emit(f.addProduct, r, n, f.number(-ln2High))
	f.emit(f.addProduct, r, n, f.number(ln2High-math.Ln2))
	p := f.polynomial(r, 2.0/5040, 2.0/720, 2.0/120, 2.0/24, 2.0/6, 1, 2, 2)
	y := f.op(f.mul, p, f.op(f.shiftLeft, rounded, 23))
	return f.op(f.ifLess, x, f.number(lowest), f.number(0), y)
}

func (f *function) sigmoid(x vec) vec {
	e := f.exp(f.op(f.xor, x, f.bits(signBit)))
	return f.op(f.div, f.number(1), f.op(f.add, e, f.number(1)))
}

// tanh takes its Taylor series near zero, where 1 - 2/(e²ˣ+1) would cancel.
func (f *function) tanh(x vec) vec {
	size := f.abs(x)
	e := f.exp(f.op(f.add, size, size))
	far := f.op(f.sub, f.number(1), f.op(f.div, f.number(2), f.op(f.add, e, f.number(1))))
	near := f.op(f.mul, size, f.polynomial(f.op(f.mul, x, x), -1382.0/155925, 62.0/2835, -17.0/315, 2.0/15, -1.0/3, 1))
	return f.op(f.or, f.op(f.ifLess, size, f.number(0.35), near, far), f.sign(x))
}

// erfc gives the complement of the error function for x ≥ 0, within 1.5e-7 (Abramowitz and Stegun,
// 7.1.26), and the exp(-x²) that is part of it.
func (f *function) erfc(x vec) (complement, bell vec) {
	bell = f.exp(f.op(f.mul, x, f.op(f.xor, x, f.bits(signBit))))
	t := f.op(f.div, f.number(1), f.polynomial(x, 0.3275911, 1))
	p := f.polynomial(t, 1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)
	return f.op(f.mul, f.op(f.mul, p, t), bell), bell
}

// erf takes its Taylor series near zero, where 1 - erfc would cancel.
func (f *function) erf(x vec) vec {
	const slope = 2 / math.SqrtPi
	size := f.abs(x)
	complement, _ := f.erfc(size)
	far := f.op(f.sub, f.number(1), complement)
	near := f.op(f.mul, size, f.polynomial(f.op(f.mul, x, x), -slope/1320, slope/216, -slope/42, slope/10, -slope/3, slope))
	return f.op(f.or, f.op(f.ifLess, size, f.number(0.5), near, far), f.sign(x))
}

// normal gives the probability that a standard normal variable is below x, and exp(-x²/2).
func (f *function) normal(x vec) (below, bell vec) {
	complement, bell := f.erfc(f.times(f.abs(x), 1/math.Sqrt2))
	tail := f.times(complement, 0.5)
	return f.op(f.ifLess, x, f.number(0), tail, f.op(f.sub, f.number(1), tail)), bell
}
