package engine_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"bbnode/engine"
	"bbnode/engine/ops/cpu"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/node/sim/toy"
)

func TestTheHostIsToldWhoseRoundsAreWaitedFor(t *testing.T) {
	s := newStage(t, 1, dsl.Func("main", func(g *dsl.Graph) {
		peers := dsl.PeerSelector{Name: "peers"}
		g.On(g.Start("peer"), func() { g.Done(peers.AwaitRound(g, g.Int(0), peers.CurrentView(g), g.Int(1), g.Float(60))) })
	}))
	if !s.job.ReadsRounds() || newStage(t, 1, dsl.Func("main", func(g *dsl.Graph) { g.Done(g.Start("peer")) })).job.ReadsRounds() {
		t.Error("ReadsRounds does not tell the two programs apart")
	}
	slots, err := s.job.Opener("peer", toy.Site{})()
	s.must(err)
	e, err := engine.New(engine.Config{Program: s.job.Compiled, Class: "peer", Slots: slots, Backend: cpu.Bind})
	s.must(err)

	var ids, watched ir.Peers
	for i := range 10 {
		ids = append(ids, ir.PeerID(fmt.Sprint("n", i)))
	}
	finished := func(n int) (view []role.Member) {
		for i, id := range ids {
			if view = append(view, role.Member{ID: id, Class: "peer"}); i < n {
				view[i].Round = 1
			}
		}
		return view
	}
	want := func(peers ir.Peers) {
		t.Helper()
		for again := true; again; {
			effects := e.Effects()
			if again = len(effects.Run) > 0; effects.HasWatch {
				watched = effects.Watch
			}
			for _, x := range effects.Run {
				x.Run(context.Background())
				e.Finish(0, x)
			}
		}
		if !slices.Equal(watched, peers) {
			t.Fatalf("%v are watched, want %v", watched, peers)
		}
	}
	e.SetView(0, finished(0))
	e.Start(0)
	want(ids[:8])
	e.SetView(0, finished(5))
	want(ids[5:])
	e.SetView(0, finished(10))
	want(nil)
}
