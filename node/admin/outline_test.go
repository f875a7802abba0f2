package admin_test

import (
	"fmt"
	"slices"
	"testing"

	"bbnode/configs"
	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
)

func compiled(t *testing.T, name string) *ir.Compiled {
	t.Helper()
	j, err := job.LoadFS(configs.Files, name+".toml", job.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return j.Compiled
}

func TestOutlineHasEachHandlerAndEdgeOnce(t *testing.T) {
	for _, name := range []string{"solo", "gossip", "fedavg", "hierarchical", "split", "search"} {
		program := compiled(t, name)
		steps, handlers, edges := admin.OutlineOf(program).Steps, 0, 0
		for _, p := range program.Partitions {
			handlers += len(p.Handlers)
		}
		for _, step := range steps {
			edges += len(step.Arrivals)
		}
		if len(steps) != handlers || edges != len(program.Edges) {
			t.Errorf("%s: %d of %d handlers, and %d of %d edges", name, len(steps), handlers, edges, len(program.Edges))
		}
	}
}

func TestOutlineReadsInTheOrderOfARound(t *testing.T) {
	wanted := []string{"Sample", "Step", "Contribute", "Aggregate"}
	var got []string
	for _, step := range admin.OutlineOf(compiled(t, "fedavg")).Steps {
		for _, op := range step.Ops {
			if slices.Contains(wanted, op.Op) && len(got) < len(wanted) {
				got = append(got, fmt.Sprintf("%s: %s.%s", step.Class, op.Slot, op.Op))
			}
		}
	}
	want := []string{"server: clients.Sample", "client: model.Step", "server: aggregator.Contribute", "server: aggregator.Aggregate"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
