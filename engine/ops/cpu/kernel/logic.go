package kernel

// compare gives the whole vectors to one loop, and the rest to another.
func compare(dst []bool, x, y []float32, vectors, rest func(dst []bool, x, y []float32)) {
	whole := len(dst) &^ (active.lanes - 1)
	x, y = exactly(x, len(dst)), exactly(y, len(dst))
	vectors(dst[:whole], x, y)
	rest(dst[whole:], x[whole:], y[whole:])
}

// Equal sets dst to x == y.
func Equal(dst []bool, x, y []float32) { compare(dst, x, y, active.equal, portable.equal) }

// Less sets dst to x < y.
func Less(dst []bool, x, y []float32) { compare(dst, x, y, active.less, portable.less) }

// AtMost sets dst to x ≤ y.
func AtMost(dst []bool, x, y []float32) { compare(dst, x, y, active.atMost, portable.atMost) }

// Choose sets dst to the bits of yes where the condition holds, and to those of no elsewhere.
func Choose(dst []float32, holds []bool, yes, no []float32) {
	whole := len(dst) &^ (active.lanes - 1)
	holds, yes, no = exactly(holds, len(dst)), exactly(yes, len(dst)), exactly(no, len(dst))
	active.choose(dst[:whole], holds, yes, no)
	portable.choose(dst[whole:], holds[whole:], yes[whole:], no[whole:])
}
