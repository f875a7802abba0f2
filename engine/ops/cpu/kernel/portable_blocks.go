package kernel

import (
	"math"
	"slices"
)

func tileGo(t *tile) {
	for row := range t.count * t.rows {
		block, i := row/t.rows, row%t.rows
		c := t.c[i*t.cRow+block*t.cols:][:t.cols]
		for j := range c {
			if t.seed == nil {
				c[j] = 0
			} else {
				c[j] = t.seed[i*t.seedRow+(block*t.cols+j)*t.seedCol]
			}
		}
		for k, offset := range t.offsets {
			factor := t.a[i*t.aRow+k*t.aCol]
			for j, v := range t.b[block*t.bStep+int(offset):][:len(c)] {
				c[j] += factor * v
			}
		}
		if t.relu != 0 {
			each(c, c, func(x float32) float32 { return max(x, 0) })
		}
	}
}

func dotsGo(t *dotTile) {
	for i := range t.rows {
		for j, offset := range t.offsets[:t.cols] {
			for run := range t.runs {
				t.c[i*t.cRow+j] += dotGo(t.a[i*t.aRow+run*t.aRun:][:t.length], t.b[offset+run*t.bRun:])
			}
		}
	}
}

// eachRow makes a blockFunc from what it does to a row.
func eachRow(row func(dst, src []float32, n int)) blockFunc {
	return func(dst, src []float32, planes, rows, n, dstPlane, srcPlane, dstRow, srcRow int) {
		for p := range planes {
			for r := range rows {
				row(dst[p*dstPlane+r*dstRow:], src[p*srcPlane+r*srcRow:], n)
			}
		}
	}
}

// copySpaced copies from rows whose elements lie step apart, and addSpaced adds to such rows.
func copySpaced(step int) blockFunc {
	return eachRow(func(dst, src []float32, n int) {
		for i := range dst[:n] {
			dst[i] = src[i*step]
		}
	})
}

func addSpaced(step int) blockFunc {
	return eachRow(func(dst, src []float32, n int) {
		for i, v := range src[:n] {
			dst[i*step] += v
		}
	})
}

// gatherProductsGo is what [workspace.gather] says.
func gatherProductsGo(sums, seed, factors, x []float32, places, offsets []int32, _, _ uintptr, floor float32) {
	for i, place := range places {
		for lane, sum := range seed {
			for k, offset := range offsets {
				sum += factors[k*portableLanes+lane] * x[int(place+offset)+lane]
			}
			sums[i*portableLanes+lane] = max(sum, floor)
		}
	}
}

// scatterProductsGo adds each offset's factor times each place's x to dst, at that offset and place.
func scatterProductsGo(dst, factors, x []float32, places, offsets []int32, _, _ uintptr) {
	for k, offset := range offsets {
		for i, place := range places {
			for lane := range portableLanes {
				dst[int(place+offset)+lane] += factors[k*portableLanes+lane] * x[i*portableLanes+lane]
			}
		}
	}
}

// claimGo moves the pending gradient to dx wherever x is the maximum y.
func claimGo(dx, pending, x, y []float32) {
	for i := range dx {
		if x[i] == y[i] {
			dx[i] += pending[i]
			pending[i] = 0
		}
	}
}

// maxOfSquaresGo sets each of rows·n elements to the maximum of a square of four.
func maxOfSquaresGo(y, x []float32, rows, n, xRow int) {
	for r := range rows {
		for i := range n {
			s := x[2*(r*xRow+i):]
			y[r*n+i] = max(s[0], s[1], s[xRow], s[xRow+1])
		}
	}
}

// maxOfSquaresGradGo gives dy to the first maximum of each square, if that is above the floor.
func maxOfSquaresGradGo(dx, dy, x []float32, rows, n, xRow int, floor float32) {
	for r := range rows {
		for i := range n {
			s, d := x[2*(r*xRow+i):], dx[2*(r*xRow+i):]
			most, pending := max(s[0], s[1], s[xRow], s[xRow+1]), dy[r*n+i]
			if most <= floor {
				pending = 0
			}
			for _, at := range [...]int{0, 1, xRow} {
				d[at] = 0
				if s[at] == most {
					d[at], pending = pending, 0
				}
			}
			d[xRow+1] = pending
		}
	}
}

func softmaxGo(y, x []float32, rows, n int) {
	for r := range rows {
		y, x := y[r*n:][:n], x[r*n:][:n]
		most := slices.Max(x)
		each(y, x, func(x float32) float32 { return float32(math.Exp(float64(x - most))) })
		sum := sumOf(y, y, func(y, _ float32) float32 { return y })
		each(y, y, func(y float32) float32 { return y / sum })
	}
}

func softmaxGradGo(dx, dy, y []float32, rows, n int) {
	for r := range rows {
		dy, y := dy[r*n:][:n], y[r*n:][:n]
		mean := dotGo(dy, y)
		each2(dx[r*n:][:n], dy, y, func(dy, y float32) float32 { return (dy - mean) * y })
	}
}

// rowMomentsGo finds each row's mean and the inverse of its deviation. Share is 1/n.
func rowMomentsGo(means, factors, x []float32, rows, n int, share, epsilon float32) {
	for r := range rows {
		sum, _ := channelMomentsGo(x[r*n:], 1, n, 0, 0)
		_, squares := channelMomentsGo(x[r*n:], 1, n, 0, sum*share)
		means[r], factors[r] = sum*share, float32(1/math.Sqrt(float64(squares*share+epsilon)))
	}
}

func layerNormGo(y, x, means, factors, scale, bias []float32, rows, n int) {
	for r := range rows {
		for i := range n {
			y[r*n+i] = (x[r*n+i]-means[r])*factors[r]*scale[i] + bias[i]
		}
	}
}

// layerNormGradGo sets dx, and adds to dScale and dBias.
func layerNormGradGo(dx, dScale, dBias, dy, x, means, factors, scale []float32, rows, n int, share float32) {
	for r := range rows {
		dy := dy[r*n:][:n]
		standard := func(i int) float32 { return (x[r*n+i] - means[r]) * factors[r] }
		var level, slope float32
		for i, g := range dy {
			dScale[i] += g * standard(i)
			dBias[i] += g
			level += g * scale[i]
			slope += g * scale[i] * standard(i)
		}
		for i, g := range dy {
			dx[r*n+i] = (g*scale[i] - share*(level+slope*standard(i))) * factors[r]
		}
	}
}

// channelMomentsGo sums the distances from the centre, and their squares.
func channelMomentsGo(x []float32, rows, n, stride int, centre float32) (sum, squares float32) {
	var s, q float64
	for r := range rows {
		for _, v := range x[r*stride:][:n] {
			d := float64(v - centre)
			s, q = s+d, q+d*d
		}
	}
	return float32(s), float32(q)
}

// channelAffineGo leaves out the term in z if z is empty.
func channelAffineGo(y, x, z []float32, rows, n, stride int, centre, scale, zScale, shift, floor float32) {
	for r := range rows {
		for i := r * stride; i < r*stride+n; i++ {
			v := (x[i]-centre)*scale + shift
			if len(z) > 0 {
				v += z[i] * zScale
			}
			y[i] = max(v, floor)
		}
	}
}

// channelGradSumsGo sums dy and dy·(x-centre). Unless y is empty, it first takes dy back through
// the ReLU that gave y, and keeps that in gated.
func channelGradSumsGo(gated, dy, y, x []float32, rows, n, stride int, centre float32) (sum, along float32) {
	var s, a float64
	for r := range rows {
		for i := r * stride; i < r*stride+n; i++ {
			g := dy[i]
			if len(y) > 0 {
				g = gate(g, y[i])
				gated[i] = g
			}
			s, a = s+float64(g), a+float64(g*(x[i]-centre))
		}
	}
	return float32(s), float32(a)
}
