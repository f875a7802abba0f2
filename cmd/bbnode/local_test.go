package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
	"bbnode/store"
)

func TestBuiltInExample(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	nodes := runLocal(h, "--out", "trained.onnx", "--history", "history.csv")
	if len(nodes) != 4 {
		t.Fatalf("%d nodes ran", len(nodes))
	}
	for _, n := range nodes {
		if n.State != admin.Done || n.Metrics["test_accuracy"] < 0.94 || n.SavedRound != n.Rounds || n.Wire.BytesSent == 0 || n.PeakRSSBytes == 0 {
			t.Errorf("%+v", n)
		}
	}
	var scored map[string]float64
	h.Run("predict", "trained.onnx", "--job", "gossip.toml", "--data", test, "--json", "--out", "outputs.csv").JSON(&scored)
	if scored["accuracy"] != nodes[0].Metrics["test_accuracy"] {
		t.Errorf("the exported model scores %v, the founder %v", scored, nodes[0].Metrics)
	}
	for file, rows := range map[string]int{"history.csv": int(nodes[0].Rounds), "outputs.csv": int(scored["examples"])} {
		if lines, err := csv.NewReader(strings.NewReader(string(h.Read(file)))).ReadAll(); err != nil || len(lines) != rows+1 {
			t.Errorf("%s has %d lines for %d rows (%v)", file, len(lines), rows, err)
		}
	}
}

func TestLocalLeavesNothingBehind(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there are no signals")
	}
	t.Parallel()
	for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
		h := nodetest.NewHost(t)
		temp := t.TempDir()
		h.Env = []string{"TMPDIR=" + temp}
		p := h.Start("local", "--nodes", "2", "--set", "rounds=1000000")
		h.Eventually("the nodes", func() bool { return strings.Contains(p.Stderr(), "Running gossip") })
		if sockets, _ := filepath.Glob(filepath.Join(temp, "*", "*", admin.SocketName)); len(sockets) != 2 {
			t.Fatalf("the nodes' sockets are %q", sockets)
		}
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.PID())) // where the system has them
		var children []string
		for _, list := range lists {
			ids, _ := os.ReadFile(list)
			children = append(children, strings.Fields(string(ids))...)
		}
		p.Signal(signal)
		h.Eventually("the nodes to end", func() bool {
			left, _ := os.ReadDir(temp)
			return len(left) == 0 && !slices.ContainsFunc(children, func(id string) bool {
				command, _ := os.ReadFile("/proc/" + id + "/cmdline")
				return len(command) > 0
			})
		})
	}
}

func TestFedAvgRoundEqualsOneStepOnAllTheData(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	lines := strings.SplitAfter(string(h.Read(train)), "\n")
	for i, rows := range [][]string{lines[1:40], lines[40:400], lines[400:]} {
		h.Write(fmt.Sprintf("site%d.csv", i), lines[0]+strings.Join(rows, ""))
	}
	oneStep := []string{"--set", "rounds=1", "--set", "local_epochs=1", "--set", "data.batch_size=0", "--set", "model.learning_rate=0.5"}
	runLocal(h, append(oneStep, "fedavg.toml", "--nodes", "3", "--data", "site{}.csv", "--out", "fedavg.safetensors")...)
	runLocal(h, append(oneStep, "solo.toml", "--data", train, "--out", "solo.safetensors")...)
	runLocal(h, "solo.toml", "--set", "rounds=1", "--set", "local_epochs=0", "--out", "start.safetensors")
	if apart, moved := distance(h, "fedavg.safetensors", "solo.safetensors"), distance(h, "solo.safetensors", "start.safetensors"); apart > 1e-5 || moved < 1e-3 {
		t.Errorf("the two are %g apart, after a step of %g", apart, moved)
	}
}

func TestOneSeedGivesOneModel(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	var hashes []string
	for _, seed := range []int{7, 7, 8} {
		nodes := runLocal(h, "fedavg.toml", "--nodes", "2", "--split", "dirichlet:0.5", "--set", "rounds=3", "--set", "seed="+strconv.Itoa(seed))
		for _, n := range nodes {
			if n.ModelSHA256 != nodes[0].ModelSHA256 || n.ModelSHA256 == "" {
				t.Errorf("%s holds the model %q, the server %q", n.Name, n.ModelSHA256, nodes[0].ModelSHA256)
			}
		}
		hashes = append(hashes, nodes[0].ModelSHA256)
	}
	if hashes[0] != hashes[1] || hashes[0] == hashes[2] {
		t.Errorf("the seeds 7, 7 and 8 gave %q", hashes)
	}
}

func TestLocalReportsAFailureOnce(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	for cause, arguments := range map[string][]string{
		"NaN":     {"--set", "model.learning_rate=1e30"},
		"bad.csv": {"fedavg.toml", "--data", h.Write("bad.csv", "a,label\n1,2\n"), "--state", "kept"},
	} {
		result := h.Run(append([]string{"local"}, arguments...)...).Want(1, cause)
		if strings.Count(result.Stderr, cause) != 1 || result.Stdout != "" {
			t.Errorf("got:\n%s%s", result.Stdout, result.Stderr)
		}
	}
	if store.Used(h.Path("kept/server-0")) {
		t.Error("a swarm that never started has left its founder's folder")
	}
}

func TestSearchAnswersInvoke(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	h.Write("site0.csv", "x0,x1,label\n0,0,0\n10,0,0\n")
	h.Write("site1.csv", "x0,x1,label\n1,1,0\n9,0,0\n")
	p := h.Start("local", "search.toml", "--nodes", "2", "--data", "site{}.csv", "--stay", "--state", "swarm")
	h.Eventually("the swarm", func() bool { return strings.Contains(p.Stderr(), "stays up") })

	var hits struct {
		IDs       [][]int64
		Distances [][]float64
		Owners    []string
		Missing   []string
	}
	search := func(arguments ...string) string {
		h.Run(append([]string{"invoke", "search", "--state", "swarm/peer-1", "--json"}, arguments...)...).JSON(&hits)
		return fmt.Sprint(hits)
	}
	if got, want := search("[10, 0.5]", "--input", "k=3"), "{[[1 1 0]] [[0.25 1.25 81.25]] [peer-0 peer-1 peer-1] []}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	h.Run("invoke", "search", "[1, 2]", "--input", "k=1.5", "--state", "swarm/peer-0").Want(1, "1.5 does not fit")
	h.Run("invoke", "serch", "[1, 2]", "--state", "swarm/peer-0").Want(1, `did you mean "search"`)

	h.Run("stop", "--state", "swarm/peer-0").Want(0)
	if _, err := admin.NewClient(h.Path("swarm/peer-0")).Status(t.Context()); !errors.Is(err, admin.ErrNoDaemon) {
		t.Errorf("after stop: %v", err)
	}
	if got, want := search("--input", "query="+h.Write("q.json", "[[10, 0]]"), "--input", "k=1"), "{[[1]] [[1]] [peer-1] [peer-0]}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	h.Run("stop", "--state", "swarm/peer-1").Want(0) // before its folder is removed
}
