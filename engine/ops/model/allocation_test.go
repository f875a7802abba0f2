// The race detector makes pools forget what they hold.
//go:build !race

package model_test

import (
	"runtime"
	"testing"
)

func TestStepAllocatesOnlyItsResults(t *testing.T) {
	x, y := caseData()
	x, y = rows(x, 4), rows(y, 4)
	for _, name := range networks {
		s := open(caseFile(name), withMomentum)
		s.step(x, y)
		// The output and the gradient of the loss are each a tensor, its shape and its elements.
		// The mean is rounded down, so many runs leave out the refilling of pools after a collection.
		if n := testing.AllocsPerRun(30, func() { s.step(x, y) }); n > 6 {
			t.Errorf("a step of %s allocates %v times", name, n)
		}
	}
}

func TestServerAllocatesNoTensors(t *testing.T) {
	spec := must(describe(caseFile("cnn"), withMomentum))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s := openSpec(spec, 1)
	succeed(s.LoadParameters(s.call, s.params(), false))
	succeed(s.Restore(s.State()))
	runtime.ReadMemStats(&after)
	if size := after.TotalAlloc - before.TotalAlloc; size > 64<<10 {
		t.Errorf("%d bytes were allocated", size)
	}
}
