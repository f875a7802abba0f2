package main

import (
	"fmt"
	"math"
	"testing"
	"time"

	"bbnode/ir/dsl"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantNear(t *testing.T, node string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 0.5) {
		t.Errorf("%s estimates %v examples, want %v", node, got, want)
	}
}

func TestEveryNodeFindsTheTotal(t *testing.T) {
	program, err := dsl.Build(newCensus())
	must(t, err)
	for _, nodes := range []int{1, 2, 5, 12} {
		job, err := toy.Compile(program, map[string]any{"min_peers": int64(nodes)}, component)
		must(t, err)
		if job.Partition("peer").SendsData {
			t.Error("a count of examples is marked as data")
		}
		swarm, total := sim.New(job.Compiled, uint64(nodes)), 0
		swarm.Network = sim.Network{Delay: 200 * time.Millisecond, Loss: 0.1, Duplication: 0.1}
		for i := range nodes {
			examples := 3 + 7*i*i
			swarm.Add(fmt.Sprint("peer", i), "peer", job.Opener("peer", toy.Site{Data: toy.Data{Examples: examples}}))
			total += examples
		}
		must(t, swarm.Finish(time.Hour))
		must(t, swarm.RunFor(time.Minute))
		for _, n := range swarm.Nodes() {
			wantNear(t, n.Name, n.Status().Metrics["total_examples"], float64(total))
			n.Restart()
			answer, err := n.Invoke(time.Minute, "estimate", nil)
			must(t, err)
			wantNear(t, n.Name+", resumed,", number(answer["total_examples"]), float64(total))
		}
	}
}

func TestShareOutOfRangeChangesNothing(t *testing.T) {
	own := mass{3, 1, "b"}
	for _, share := range []mass{{math.NaN(), 1, "a"}, {-1, 1, "a"}, {1, 0, "a"}, {math.Inf(1), 1, "a"}, {1, 2, "a"}} {
		if m := own; m.absorb(share) == nil || m != own {
			t.Errorf("%v was taken, and left %v", share, m)
		}
	}
}
