package eval_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"weak"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// randomGraph gives a graph of toys, and its outputs for an input of 1.
func randomGraph(r *rand.Rand) (*ir.Graph, []int64) {
	g, values := graph("v0", ""), []int64{1}
	for i := 1; i < 40; i++ {
		a, b := max(i-1-r.IntN(4), 0), r.IntN(i)
		op := []string{"Next", "InPlace", "View", "View", "Same", "Alias", "Sum", "syscall.Same"}[r.IntN(8)]
		values = append(values, values[a]+map[string]int64{"Next": 1, "InPlace": 1, "Sum": values[b]}[op])
		n := node(fmt.Sprintf("v%d = %s v%d", i, op, a))
		if op == "Sum" {
			n.Inputs = append(n.Inputs, fmt.Sprint("v", b))
		}
		g.Nodes = append(g.Nodes, n)
	}
	var want []int64
	for range 4 {
		i := r.IntN(len(values))
		g.Outputs, want = append(g.Outputs, ir.ValueInfo{Name: fmt.Sprint("v", i)}), append(want, values[i])
	}
	return g, want
}

func TestReuseNeverChangesALiveValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		g, want := randomGraph(r)
		plan := compile(t, g)
		frame := plan.NewFrame()
		first, err := plan.Run(t.Context(), eval.Options{}, []ir.Value{number(1)})
		var latest []ir.Value
		for _, x := range []int64{7, 9, 1} {
			_, planErr := plan.Run(t.Context(), eval.Options{}, []ir.Value{number(x + 1)})
			outputs, frameErr := frame.Run(t.Context(), eval.Options{}, []ir.Value{number(x)})
			latest, err = outputs, errors.Join(err, planErr, frameErr)
		}
		if err != nil {
			t.Fatal(err)
		}
		for i := range want {
			wantInts(t, first[i], want[i])
			wantInts(t, latest[i], want[i])
		}
	}
}

func TestAValueThatLeavesTheTensorOpsIsNotReused(t *testing.T) {
	var held ir.Value
	g := graph("x", "e", node("a = Next x"), node("b = View a"), node("= syscall.Env b"), node("c = InPlace a"), node("d = Next c"), node("e = Next d"))
	wantInts(t, run(t, g, func(c *eval.Call) { held = c.In[0] }, number(0))[0], 4)
	wantInts(t, held, 1)
}

func TestAFrameAllocatesNothingForKnownShapes(t *testing.T) {
	body := graph("i go v", "go w", node("u = Next i"), node("w = InPlace v"))
	frame := compile(t, graph("x n", "e", node("a = Next x"), node("b = View a"), node("c = Next b"), node("d = Sum c b"),
		node("e = Loop n _ d", ir.Attrs{"body": body}))).NewFrame()
	batches := [][]ir.Value{{tensor.New(tensor.I64, 32, 3), number(3)}, {tensor.New(tensor.I64, 7, 3), number(3)}}
	ctx := t.Context()
	allocations := testing.AllocsPerRun(20, func() {
		for _, inputs := range batches {
			if outputs, err := frame.Run(ctx, eval.Options{}, inputs); err != nil || ints(outputs[0])[0] != 6 {
				t.Fatal(outputs, err)
			}
		}
	})
	if allocations != 0 {
		t.Errorf("two runs allocate %v times", allocations)
	}
}

func TestRunLetsGoOfALargeValueAfterItsLastUse(t *testing.T) {
	var memory weak.Pointer[byte]
	freed := false
	run(t, graph("n", "", node("a = Sized n"), node("b = View a"), node("= Env b"), node("= Env")), func(c *eval.Call) {
		if len(c.In) > 0 {
			memory = weak.Make(&c.Tensor(0).Bytes()[0])
			return
		}
		runtime.GC()
		freed = memory.Value() == nil
	}, number(16<<20))
	if !freed {
		t.Error("the value is still held")
	}
}

func TestAbsenceSkipsNodes(t *testing.T) {
	waiting := node("c = Next x")
	waiting.After = []string{"a"}
	branch := graph("", "a")
	g := graph("x yes", "b c d e", node("a = Nothing x"), node("b = Fail a"), waiting, node("d = syscall.Any a _ x"),
		node("e = If yes", ir.Attrs{"then_branch": graph("", "x"), "else_branch": branch}))
	outputs := run(t, g, nil, number(5), tensor.Scalar(true))
	if outputs[0] != nil || outputs[1] != nil || outputs[3] != nil {
		t.Errorf("got %v", outputs)
	}
	wantInts(t, outputs[2], 5)
}

func TestWantsTellsWhichOutputsAreRead(t *testing.T) {
	var got string
	run(t, graph("", "c", node("a b c = Env"), node("d = Next a")), func(c *eval.Call) {
		got = fmt.Sprint(c.Wants(0), c.Wants(1), c.Wants(2), c.Wants(3))
	})
	if got != "true false true false" {
		t.Errorf("got %s", got)
	}
}

func TestFailuresNameTheInnermostNode(t *testing.T) {
	for _, test := range []struct {
		op    string
		input ir.Value
		want  string
	}{
		{"Fail", number(0), "Fail: broken"},
		{"Panic", number(0), "Panic: internal error: boom"},
		{"Sized", number(1 << 40), "the limit is 2048 MiB"},
		{"Sized", number(-1), "no tensor can have the shape [-1]"},
		{"View", ir.Trigger{}, "input 0 must be a tensor"},
	} {
		inner := node("y = " + test.op + " x")
		branches := ir.Attrs{"then_branch": graph("", "y", inner), "else_branch": graph("", "x")}
		frame := compile(t, graph("x c", "z", node("z = If c", branches))).NewFrame()
		_, err := frame.Run(t.Context(), eval.Options{}, []ir.Value{test.input, tensor.Scalar(true)})
		if failure, ok := errors.AsType[*eval.Error](err); !ok || failure.Node != inner || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
		outputs, err := frame.Run(t.Context(), eval.Options{}, []ir.Value{number(3), tensor.Scalar(false)})
		if err != nil {
			t.Fatal(err)
		}
		wantInts(t, outputs[0], 3)
	}
}

func TestCompileRefusesMalformedGraphs(t *testing.T) {
	for want, g := range map[string]*ir.Graph{
		`"y" is read before`:     graph("", "", node("x = Next y"), node("y = Next x")),
		"an output of the graph": graph("", "y"),
		"no op Unknown":          graph("", "", node("= Unknown")),
		"then_branch is missing": graph("c", "", node("= If c")),
		"do not fit a body":      graph("n", "", node("y = Loop n", ir.Attrs{"body": graph("i", "i")})),
	} {
		if _, err := eval.Compile(g, bindToy); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAPlanRunsOnManyGoroutines(t *testing.T) {
	plan := compile(t, chain(50))
	var group sync.WaitGroup
	for x := range int64(16) {
		group.Go(func() {
			if outputs, err := plan.Run(t.Context(), eval.Options{}, []ir.Value{number(x)}); err != nil {
				t.Error(err)
			} else {
				wantInts(t, outputs[0], x+50)
			}
		})
	}
	group.Wait()
}

func chain(length int) *ir.Graph {
	g := graph("v0", fmt.Sprint("v", length))
	for i := range length {
		g.Nodes = append(g.Nodes, node(fmt.Sprintf("v%d = Next v%d", i+1, i)))
	}
	return g
}

// BenchmarkOp includes the op's own work: making a scalar and adding one.
func BenchmarkOp(b *testing.B) {
	const length = 10_000
	plan, inputs := compile(b, chain(length)), []ir.Value{number(0)}
	for b.Loop() {
		if _, err := plan.Run(b.Context(), eval.Options{}, inputs); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*length), "ns/node")
}
