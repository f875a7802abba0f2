//go:build realdata

package realdata

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bbnode/cmd/bbnode/cli"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestMain(m *testing.M) {
	if os.Getenv(lyingVariable) != "" {
		cli.Main(lyingCodec())
	}
	nodetest.Main(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newHost(t *testing.T) *nodetest.Host {
	h := nodetest.NewHost(t)
	h.Patience = 10 * time.Minute
	return h
}

// fashionFile is the path of "train-images" or the like.
func fashionFile(t testing.TB, name string, rank int) string {
	dir := os.Getenv("BBTEST_FASHION_MNIST")
	if dir == "" {
		t.Fatal("set BBTEST_FASHION_MNIST to the folder of Debian's dataset-fashion-mnist")
	}
	return filepath.Join(dir, fmt.Sprintf("%s-idx%d-ubyte.gz", name, rank))
}

func fashionFlags(t testing.TB) []string {
	return []string{
		"--data", fashionFile(t, "train-images", 3), "--labels", fashionFile(t, "train-labels", 1),
		"--test", fashionFile(t, "t10k-images", 3), "--test-labels", fashionFile(t, "t10k-labels", 1),
	}
}

// caseFile is the path of a file among the networks that PyTorch exported.
func caseFile(name string) string {
	return must(filepath.Abs(filepath.Join("../../engine/ops/model/testdata/cases", name)))
}

// job is a job file, with a line such as "params.rounds = 6" for each key.
type job map[string]any

// training is the job that the published figures share, without its networks.
func training(program string, rounds int) job {
	return job{"program": program, "params.rounds": rounds, "params.eval_every": 0, "data.batch_size": 32, "data.divide_by": 255}
}

// mlp trains the 784-200-200-10 network.
func mlp(program string, rounds int) job {
	return training(program, rounds).network("model", caseFile("mlp/model.onnx"))
}

func (j job) network(slot, file string) job {
	return j.with(slot+".file", file).with(slot+".learning_rate", 0.01).with(slot+".momentum", 0.9)
}

func (j job) with(key string, value any) job {
	changed := maps.Clone(j)
	changed[key] = value
	return changed
}

func (j job) write(h *nodetest.Host) string {
	text := "seed = " + cmp.Or(os.Getenv("BBTEST_SEED"), "1") + "\n"
	for key, value := range j {
		text += fmt.Sprintf("%s = %#v\n", key, value)
	}
	return h.Write("job.toml", text)
}

// swarm is the last status of every node, the founder's first.
type swarm []admin.Status

// local runs a job on Fashion-MNIST to its end.
func local(h *nodetest.Host, j job, nodes int, flags ...string) swarm {
	h.T.Helper()
	var result struct{ Nodes swarm }
	h.Run(slices.Concat([]string{"local", j.write(h), "--json", "--nodes", fmt.Sprint(nodes)}, fashionFlags(h.T), flags)...).JSON(&result)
	return result.Nodes
}

// daemons starts a daemon for each of so many shards, after a server if the program has one.
func daemons(h *nodetest.Host, j job, shards int, flags ...string) (nodes []*nodetest.Node) {
	entry := []string{"--job", j.with("params.min_peers", shards).write(h)}
	start := func(name string, own ...string) {
		nodes = append(nodes, h.Node(name, slices.Concat(entry, own, flags)...))
		if len(nodes) == 1 {
			entry = []string{"--join", nodes[0].Invite()}
		}
	}
	if j["program"] == "fedavg" {
		start("server")
	}
	for i := range shards {
		start(fmt.Sprint("shard-", i), "--shard", fmt.Sprintf("%d/%d", i, shards), "--threads", "1")
	}
	return nodes
}

func finish(nodes []*nodetest.Node) (s swarm) {
	for _, n := range nodes {
		s = append(s, n.Await(admin.Done))
	}
	return s
}

// accuracy gives the lowest and the highest test accuracy of the nodes, in percent.
func (s swarm) accuracy() (lowest, highest float64) {
	var all []float64
	for _, status := range s {
		all = append(all, 100*status.Metrics["test_accuracy"])
	}
	return slices.Min(all), slices.Max(all)
}

// wantAccuracy logs the nodes' accuracy, checks that each has at least so many percent, and gives the lowest.
func (s swarm) wantAccuracy(t *testing.T, what string, least float64) float64 {
	t.Helper()
	lowest, highest := s.accuracy()
	t.Logf("%s: %.2f%% to %.2f%% on %d nodes", what, lowest, highest, len(s))
	if lowest < least {
		t.Errorf("%s: want %.2f%% or more", what, least)
	}
	return lowest
}
