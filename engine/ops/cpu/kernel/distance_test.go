package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestDistancesToSeveralRows(t *testing.T) {
	onEachSet(t, func(t *testing.T, r random) {
		for _, c := range []struct {
			each func(dst, x []float32, rows [][]float32)
			one  func(x, y []float32) float32
		}{{DotEach, dotGo}, {SquaredDistanceEach, squaredDistanceGo}} {
			for _, width := range []int{0, 1, 7, 16, 37, 200} {
				x, rows := r.floats(width), [][]float32{}
				for range 2*distanceRows + 1 {
					rows = append(rows, r.floats(width))
					got, alone := r.floats(len(rows)), []float32{0}
					c.each(got, x, slices.Clip(rows))
					for i, row := range rows {
						c.each(alone, row, [][]float32{x})
						if want := c.one(x, row); got[i] != alone[0] || math.Abs(float64(got[i]-want)) > 1e-5*float64(width) {
							t.Fatalf("row %d of %d, %d wide: %v, alone %v; want %v", i, len(rows), width, got[i], alone[0], want)
						}
					}
				}
			}
		}
	})
}
