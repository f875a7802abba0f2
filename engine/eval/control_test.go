package eval_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func TestLoopCarriesSwapsAndScans(t *testing.T) {
	body := graph("i go a b note", "more b sum note a", node("sum = Sum a b"), node("more = Below sum limit"))
	g := graph("n one max note", "a b last all", node("limit = Next max"),
		node("a b last all = Loop n _ one one note", ir.Attrs{"body": body}))
	for _, test := range []struct {
		trips, limit, last int64
		scanned            []int64
	}{{4, 100, 8, []int64{1, 1, 2, 3}}, {100, 4, 5, []int64{1, 1, 2}}} {
		outputs := run(t, g, nil, number(test.trips), number(1), number(test.limit), ir.PeerID("p"))
		wantInts(t, outputs[1], test.last)
		wantInts(t, outputs[3], test.scanned...)
		if outputs[2] != ir.PeerID("p") {
			t.Errorf("the carried peer became %v", outputs[2])
		}
	}
}

func TestALoopOfNoTurnsGivesItsInputsAndEmptyScans(t *testing.T) {
	body := graph("i go v", "go w w", node("w = Fail v"))
	body.Outputs[2].Type = ir.TensorType(tensor.I64, ir.Dims(3))
	outputs := run(t, graph("no x", "y all", node("y all = Loop _ no x", ir.Attrs{"body": body})), nil, tensor.Scalar(false), number(4))
	wantInts(t, outputs[0], 4)
	if all := outputs[1].(*tensor.Tensor); all.DType() != tensor.I64 || !slices.Equal(all.Shape(), []int{0, 3}) {
		t.Errorf("the scan is %v", all)
	}
}

func TestNestedLoopsDoNotOverwriteWhatTheyCapture(t *testing.T) {
	inner := graph("j on u", "on w", node("k = InPlace step"), node("w = Sum u k"))
	outer := graph("i go v", "go y", node("y = Loop n _ v", ir.Attrs{"body": inner}))
	g := graph("n x", "z", node("step = Next x"), node("z = Loop n _ x", ir.Attrs{"body": outer}))
	wantInts(t, run(t, g, nil, number(3), number(0))[0], 18)
}

func TestAnEndlessLoopCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	plan := compile(t, graph("", "", node("= Loop _ _", ir.Attrs{"body": graph("i go", "go", node("= Env i"))})))
	_, err := plan.Run(ctx, eval.Options{Env: func(c *eval.Call) {
		if ints(c.In[0])[0] == 1000 {
			cancel()
		}
	}}, nil)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestControlOpsRefuseValuesThatDoNotFit(t *testing.T) {
	for want, n := range map[string]*ir.Node{
		"If: the condition must be a single bool": node("= If n", ir.Attrs{"then_branch": graph("", ""), "else_branch": graph("", "")}),
		"Loop: scan output 0 in turn 1":           node("all = Loop n", ir.Attrs{"body": graph("i go", "go y", node("y = Sized i"))}),
	} {
		_, err := compile(t, graph("n", "", n)).Run(t.Context(), eval.Options{}, []ir.Value{number(2)})
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkLoopTurn(b *testing.B) {
	body := graph("i go v", "go w", node("w = Next v"))
	plan := compile(b, graph("n", "y", node("y = Loop n _ n", ir.Attrs{"body": body})))
	if _, err := plan.Run(b.Context(), eval.Options{}, []ir.Value{number(int64(b.N))}); err != nil {
		b.Fatal(err)
	}
}
