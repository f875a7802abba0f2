package engine_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func TestAfterFiresOnceAndIntervalAgain(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		emitClock(g, "after", at(g, 30))
		emitClock(g, "tick", g.Interval(at(g, 5), g.Float(20)))
	}).wantEmitted("peer", "tick 25", "after 30", "tick 45")
}

func TestIntervalLeavesOutTicksWhileOneIsHandled(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		tick := g.Interval(g.Start("peer"), g.Float(10))
		emitClock(g, "tick", tick)
		g.After(tick, g.Float(15))
	}).wantEmitted("peer", "tick 10", "tick 30", "tick 50")
}

func TestIntervalEndsWithItsTurn(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		loop := g.Repeat(g.Start("peer"), leftOut)
		g.Emit("turn", g.Gate(loop.Index, g.Interval(loop.Turn, g.Float(10))))
		loop.Next(g.After(loop.Turn, g.Float(25)), leftOut)
		g.Emit("too late", g.Interval(g.After(loop.Turn, g.Float(26)), g.Float(1)))
	}).wantEmitted("peer", "turn 0", "turn 0", "turn 1", "turn 1")
}

func TestGatePassesTheLatestValueForEachTrigger(t *testing.T) {
	s := play(t, func(g *dsl.Graph) { g.Emit("passed", g.Gate(numberPort(g, "value"), numberPort(g, "open"))) })
	s.feed("open", "value", "value", "value", "open", "open")
	s.wantEmitted("peer", "passed 2", "passed 4", "passed 4")
}

func TestBarrierWaitsForAllEachTime(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		both := g.Barrier(numberPort(g, "a"), numberPort(g, "b"), g.Int(10))
		g.Emit("digits", ops.Add(g, ops.Mul(g, both[0], both[2]), both[1]))
	})
	s.feed("a", "a", "b", "b", "a", "a")
	s.wantEmitted("peer", "digits 23", "digits 54")
}

func TestAnyFiresOnceForACommonCause(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		n := numberPort(g, "race")
		slow, fast := g.After(n, g.Float(5)), g.After(n, g.Float(2))
		g.Emit("first", g.Any(g.Gate(ops.Neg(g, n), slow), g.Gate(n, fast)))
		g.Emit("either", g.Any(numberPort(g, "a"), numberPort(g, "b")))
	})
	s.feed("race", "race", "b", "a")
	s.wantEmitted("peer", "first 1", "first 2", "either 3", "either 4")
}

func TestJoinsHeedTheirScope(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		n := numberPort(g, "n")
		second, _ := g.When(ops.Equal(g, n, g.Int(2)))
		later, sooner := g.Gate(n, g.After(n, g.Float(1))), g.Gate(n, g.Then(n))
		g.On(second, func() {
			g.Emit("any", g.Any(n, n))
			g.Emit("first", g.Any(later, sooner))
			g.Emit("both", g.Barrier(later, sooner)[0])
		})
	})
	s.feed("n", "n", "n")
	s.wantEmitted("peer", "any 2", "first 2", "both 2")
}

func TestJoinsOfConcurrentExecutionsStayApart(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		loop := g.Repeat(g.Start("peer"), leftOut)
		again, _ := g.When(ops.Less(g, loop.Index, g.Int(1)))
		loop.Next(again, leftOut)
		// The first turn's second input comes last of all.
		late := g.After(loop.Turn, ops.Cast(g, ops.Sub(g, g.Int(10), ops.Mul(g, loop.Index, g.Int(5))), tensor.F64))
		both := g.Barrier(g.Gate(loop.Index, g.Then(loop.Turn)), g.Gate(loop.Index, late))
		g.Emit("pair", ops.Add(g, ops.Mul(g, both[0], g.Int(10)), both[1]))
	}).wantEmitted("peer", "pair 11", "pair 0")
}

// fold repeats a step so many times, and gives the last state.
func fold(g *dsl.Graph, trigger, state dsl.Value, turns int64, step func(state dsl.Value) dsl.Value) dsl.Value {
	loop := g.Repeat(trigger, state)
	more, enough := g.When(ops.Less(g, loop.Index, g.Int(turns)))
	g.On(more, func() {
		next := step(loop.State)
		loop.Next(next, next)
	})
	loop.Break(enough, loop.State)
	return loop.Result
}

func TestRepeatNestsAndSpansTheNetwork(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		g.Emit("result", fold(g, workers.Await(g, g.Start("peer"), g.Int(1)), g.Int(0), 3, func(outer dsl.Value) dsl.Value {
			return fold(g, outer, ops.Mul(g, outer, g.Int(10)), 2, func(inner dsl.Value) dsl.Value {
				ask := g.Request(workers.CurrentView(g), g.Int(1), g.Float(10), inner)
				return ask.Reply(ops.Add(g, ask.Data[0], g.Int(1))).Data[0]
			})
		}))
	}).wantEmitted("peer", "result 222")
}

func TestRepeatGoesOnWhenASendComesBack(t *testing.T) {
	play(t, func(g *dsl.Graph) {
		g.Emit("result", fold(g, workers.Await(g, g.Start("peer"), g.Int(1)), g.Int(1), 4, func(n dsl.Value) dsl.Value {
			there := g.Send(workers.CurrentView(g), n)
			return g.Send(there.Sender, ops.Add(g, there.Data[0], there.Data[0])).Data[0]
		}))
	}).wantEmitted("peer", "result 16")
}

func TestDeadlineEndsAllTheLoopsThatServeARequest(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		// The loops' names do not sort in the order of their nesting, and the innermost waits for a
		// message, of which the only worker gets none.
		var nest func(depth int, n dsl.Value) dsl.Value
		nest = func(depth int, n dsl.Value) dsl.Value {
			return fold(g, n, n, 1, func(n dsl.Value) dsl.Value {
				if depth > 1 {
					return nest(depth-1, n)
				}
				return g.Send(workers.CurrentView(g), n).Data[0]
			})
		}
		g.On(workers.Await(g, g.Start("peer"), g.Int(1)), func() {
			ask := g.Request(workers.CurrentView(g), g.Int(0), g.Float(5), g.Int(1))
			g.Emit("result", nest(10, ask.Data[0]))
			ask.Reply(g.After(ask.Sender, g.Float(30)))
		})
	})
	s.wantEmitted("worker")
}

func TestSaveKeepsCellsThatAreNotTransient(t *testing.T) {
	kept, transient := dsl.Cell{Name: "kept"}, dsl.Cell{Name: "transient", Transient: true}
	s := play(t, func(g *dsl.Graph) {
		n := numberPort(g, "hold")
		kept.Hold(g, n)
		transient.Hold(g, n)
		g.Save(numberPort(g, "save"))
		g.On(numberPort(g, "read"), func() {
			g.Emit("kept", kept.Held(g))
			g.Emit("transient", transient.Held(g))
		})
	})
	s.feed("read", "hold", "save", "hold", "read")
	s.Node("peer").Restart()
	s.feed("read")
	s.wantEmitted("peer", "kept 4", "transient 4", "kept 2")
}

func TestSaveFiresOnlyOnceTheCheckpointIsOnDisk(t *testing.T) {
	s := newStage(t, 1, dsl.Func("main", func(g *dsl.Graph) { g.Emit("saved", g.Save(g.Start("peer"))) }))
	node := s.Node("peer")
	s.must(s.RunUntil(time.Minute, func() bool { return len(node.Events) > 0 }))
	if node.Saved == nil {
		t.Error("Save fired before anything was saved")
	}
}

func TestRandomIsSeededAndGoesOnAfterAResume(t *testing.T) {
	m := dsl.Func("main", func(g *dsl.Graph) {
		g.On(g.Start("peer"), func() {
			g.Emit("uniform", g.Uniform(4000))
			g.Save(g.Emit("normal", g.Normal(4000)))
		})
	})
	draw := func(seed uint64) (draws [][]float32) {
		s := newStage(t, seed, m)
		s.pass(time.Second)
		s.Node("peer").Restart()
		s.pass(time.Second)
		for _, event := range s.Node("peer").Events {
			draws = append(draws, tensor.Data[float32](event.Value.(*tensor.Tensor)))
		}
		return draws
	}
	draws := draw(1)
	if !slices.EqualFunc(draws, draw(1), slices.Equal) || slices.Equal(draws[0], draw(2)[0]) || slices.Equal(draws[0], draws[2]) {
		t.Error("the numbers must repeat with the seed, and differ with another and after a resume")
	}
	for i, want := range []struct{ mean, square float64 }{{0.5, 1.0 / 3}, {0, 1}} {
		var mean, square float64
		for _, x := range draws[i] {
			mean, square = mean+float64(x)/4000, square+float64(x*x)/4000
		}
		if math.Abs(mean-want.mean) > 0.06 || math.Abs(square-want.square) > 0.08 {
			t.Errorf("draw %d has the mean %v and the mean square %v, want %v", i, mean, square, want)
		}
	}
}

// counter counts from what its bootstrap holds: the starts of a worker, and what arrives there.
type counter struct{ count dsl.Cell }

func (counter) Name() string { return "counter" }

func (m counter) Bootstrap(g *dsl.Graph) {
	g.On(m.count.Hold(g, g.Int(0)), func() { m.add(g, "bootstrap") })
}

func (m counter) add(g *dsl.Graph, text string) dsl.Value {
	next := ops.Add(g, m.count.Held(g), g.Int(1))
	g.Emit(text, next)
	return m.count.Hold(g, next)
}

func (m counter) Body(g *dsl.Graph) {
	g.On(numberPort(g, "poke"), func() {
		g.On(g.Send(workers.CurrentView(g)).Sender, func() { g.Save(m.add(g, "arrival")) })
	})
	g.On(g.Start("worker"), func() { m.add(g, "start") })
}

func TestBootstrapRunsOnceAndBeforeArrivals(t *testing.T) {
	s := newStage(t, 1, counter{dsl.Cell{Name: "count"}})
	worker := s.Node("worker")
	worker.Work = time.Hour
	s.pass(time.Second)
	s.feed("poke")
	if worker.Unconsumed() != 1 || len(worker.Events) > 0 {
		t.Fatalf("the message should wait for the bootstrap, but the worker emitted %q", s.emitted("worker"))
	}
	worker.Work = 0
	s.must(s.RunUntil(2*time.Hour, func() bool { return worker.Saved != nil }))
	worker.Restart()
	s.pass(time.Second)
	s.wantEmitted("worker", "bootstrap 1", "start 2", "arrival 3", "start 4")
	s.wantEmitted("peer")
}

func TestSendsOfOneExecutionMakeOneMessage(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		n := numberPort(g, "send")
		g.On(n, func() {
			to := workers.CurrentView(g)
			signal, number := g.Send(to, ops.Ones(g, tensor.F32, 1000)), g.Send(to, n)
			g.Emit("got", g.Gate(number.Data[0], signal.Data[0]))
			second, _ := g.When(ops.Equal(g, n, g.Int(2)))
			g.On(second, func() { g.Emit("extra", g.Send(to, g.Int(9)).Data[0]) })
		})
	})
	var sizes [][]int
	s.Network.Tamper = func(_, _ *sim.Node, m *ir.Message) []*ir.Message {
		var fills []int
		for _, fill := range m.Fills {
			fills = append(fills, ir.SizeOf(fill.Value))
		}
		sizes = append(sizes, fills)
		return []*ir.Message{m, m}
	}
	s.feed("send", "send")
	if want := [][]int{{0, 8}, {0, 8, 8}}; !slices.EqualFunc(sizes, want, slices.Equal) {
		t.Errorf("the messages had fills of %v bytes, want %v", sizes, want)
	}
	s.wantEmitted("worker", "got 1", "got 2", "extra 9")
}

func TestSendFailsOnlyForThePeerThatIsGone(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		g.On(numberPort(g, "send"), func() {
			sent := g.Send(workers.Everyone(g))
			g.Emit("failed", sent.Failed)
			g.Emit("from", sent.Sender)
		})
	})
	gone := s.Add("gone", "worker", s.job.Opener("worker", toy.Site{}))
	s.pass(time.Second)
	gone.Crash()
	s.feed("send")
	s.wantEmitted("peer", "failed gone")
	s.wantEmitted("worker", "from peer")
}

func TestHostInputsAndOutputs(t *testing.T) {
	count := ir.ScalarType(tensor.I64)
	s := play(t, func(g *dsl.Graph) {
		g.Answer("started", g.Gate(g.Int(1), g.Start("peer")))
		g.Output("negated", ops.Neg(g, g.TypedInput("n", count)))
		in := g.Port("peer", "sum", dsl.Field{Name: "a", Type: count}, dsl.Field{Name: "b", Type: count, Default: "40"})
		g.Answer("sum", g.Gate(ops.Add(g, in[0], in[1]), g.After(in[0], g.Float(5))))
		g.Answer("seven", g.Gate(g.Int(7), g.Port("peer", "bare")[0]))
	})
	s.wantEmitted("peer", "output: started 1")
	two := tensor.Scalar[int64](2)
	for _, c := range []struct {
		port   string
		fields map[string]ir.Value
		output string
		want   int64
		err    string
	}{
		{port: "n", fields: map[string]ir.Value{"n": two}, output: "negated", want: -2},
		{port: "sum", fields: map[string]ir.Value{"a": two}, output: "sum", want: 42},
		{port: "sum", fields: map[string]ir.Value{"a": two, "b": two}, output: "sum", want: 4},
		{port: "bare", output: "seven", want: 7},
		{port: "sum", err: "needs a value for a"},
		{port: "sum", fields: map[string]ir.Value{"a": tensor.Scalar(2.0)}, err: "does not fit"},
		{port: "bare", fields: map[string]ir.Value{"a": two}, err: `no field "a"`},
		{port: "sun", err: `did you mean "sum"`},
	} {
		outputs, err := s.Node("peer").Invoke(time.Minute, c.port, c.fields)
		if c.err != "" {
			if err == nil || !strings.Contains(err.Error(), c.err) {
				t.Errorf("%s: got %v, want an error with %q", c.port, err, c.err)
			}
		} else if s.must(err); len(outputs) != 1 || tensor.As[int64](outputs[c.output].(*tensor.Tensor))[0] != c.want {
			t.Errorf("%s gives %v, want only %s = %d", c.port, outputs, c.output, c.want)
		}
	}
}

func TestWaitForNoNumberFailsTheCallAlone(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		seconds := g.Port("peer", "wait", dsl.Field{Name: "seconds", Type: ir.TensorType(tensor.F64, ir.Dims(-1))})[0]
		g.After(seconds, ops.Squeeze(g, seconds))
	})
	_, err := s.Node("peer").Invoke(time.Minute, "wait", map[string]ir.Value{"seconds": tensor.Vector[float64]()})
	if err == nil || !strings.Contains(err.Error(), "After in main") || s.Node("peer").Status().Err != nil {
		t.Errorf("the call gives %v, and the node has the status %+v", err, s.Node("peer").Status())
	}
}

func TestARepeatedRoundDoesNotTakeTheCountBack(t *testing.T) {
	s := play(t, func(g *dsl.Graph) {
		g.On(at(g, 1), func() { g.LeaveRound(g.Int(5)) })
		g.On(at(g, 2), func() {
			g.EnterRound(g.Int(3))
			g.LeaveRound(g.Int(3))
		})
	})
	if round := s.Node("peer").Status().Round; round != 5 {
		t.Errorf("it is at round %d", round)
	}
}
