package local

import (
	"fmt"
	"strings"
	"testing"

	examples "bbnode/configs"
	"bbnode/node/job"
)

func TestPlanFitsTheParametersToTheNodes(t *testing.T) {
	for _, c := range []struct{ job, nodes, set, want string }{
		{"solo", "", "", "map[peer:1] <nil> <nil> <nil>"},
		{"gossip", "", "", "map[peer:4] 4 <nil> <nil>"},
		{"fedavg", "7", "", "map[client:7 server:1] 7 4 <nil>"},
		{"fedavg", "7", "min_peers=2", "map[client:7 server:1] 2 2 <nil>"},
		{"hierarchical", "", "", "map[client:4 edge:2 root:1] 4 3 2"},
		{"hierarchical", "edge=3 5 relay=1", "", "map[client:5 edge:3 relay:1 root:1] 5 3 3"},
		{"fedavg", "2", "quorum=3", "quorum is 3, so 2 nodes would wait for ever"},
		{"fedavg", "clients=2", "", `did you mean "client"`},
		{"fedavg", "0", "", "with N from 1"},
		{"solo", "2", "", "runs on one node"},
	} {
		var j *job.Job
		counts, err := ParseCounts(strings.Fields(c.nodes))
		if err == nil {
			j, counts, err = Plan(func(o job.Options) (*job.Job, error) { return job.LoadFS(examples.Files, c.job+".toml", o) },
				job.Options{Set: strings.Fields(c.set)}, counts)
		}
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(counts, j.Params["min_peers"], j.Params["quorum"], j.Params["min_edges"])
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFitBoundsWhatTheFileGives(t *testing.T) {
	j, err := job.LoadFS(examples.Files, "fedavg.toml", job.Options{})
	if err != nil {
		t.Fatal(err)
	}
	given := map[string]any{"sample": int64(10), "quorum": int64(8), "rounds": int64(9)}
	Counts{"client": 3}.fit(j.Compiled.Signature, given, nil)
	if got, want := fmt.Sprint(given), "map[min_peers:3 quorum:3 rounds:9 sample:3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
