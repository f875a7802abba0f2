//go:build faults

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
	"bbnode/store"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

// endless is more rounds than any test runs, so that its faults come in mid-run on every machine.
const endless = 100_000_000

var programs = []string{"fedavg", "gossip"}

func isFull() bool { return os.Getenv("BBTEST_FULL") != "" }

func count(short, full int) int {
	if isFull() {
		return full
	}
	return short
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// swarm is a founder and two joiners, with so little data that a round is mostly messages and saving.
type swarm struct {
	*nodetest.Host
	program string
	ticket  string
	nodes   [3]*nodetest.Node
}

func newSwarm(t testing.TB, program string, rounds int) *swarm {
	s := &swarm{Host: nodetest.NewHost(t), program: program}
	s.Write("job.toml", fmt.Sprintf(`program = %q
seed = 1
[params]
rounds = %d
min_peers = 2
[model]
file = "digits.onnx"
learning_rate = 0.1
momentum = 0.5
[data]
batch_size = 0
divide_by = 16
label = "label"
`, program, rounds))
	return s
}

// start runs a node, with the same command line each time.
func (s *swarm) start(i int) *nodetest.Node {
	s.T.Helper()
	arguments := []string{"--job", "job.toml", "--threads", "1"}
	if i > 0 {
		if s.ticket == "" {
			s.ticket = s.nodes[0].Invite()
		}
		arguments[0], arguments[1] = "--join", s.ticket
	}
	if i > 0 || s.program == "gossip" {
		arguments = append(arguments, "--data", "digits-train.csv", "--shard", fmt.Sprint(i, "/30"))
	}
	s.nodes[i] = s.Node(fmt.Sprint("node", i), arguments...)
	return s.nodes[i]
}

func (s *swarm) startAll() *swarm {
	s.T.Helper()
	for i := range s.nodes {
		s.start(i)
	}
	for _, n := range s.nodes {
		n.Until("the others", func(status admin.Status) bool { return status.Members >= len(s.nodes) })
	}
	return s
}

func opened(n *nodetest.Node) admin.Status {
	return n.Until("its job", func(s admin.Status) bool { return s.State != admin.Joining })
}

func reach(n *nodetest.Node, round int64) admin.Status {
	return n.Until(fmt.Sprint("round ", round), func(s admin.Status) bool { return s.Round >= round })
}

// advance waits until the founder has saved so many more rounds.
func (s *swarm) advance(rounds int64) admin.Status {
	s.T.Helper()
	target := opened(s.nodes[0]).Round + rounds
	return s.nodes[0].Until(fmt.Sprint("saving round ", target), func(s admin.Status) bool { return s.SavedRound >= target })
}

// finish gives an endless job an end, and waits for it.
func (s *swarm) finish() {
	s.T.Helper()
	founder := s.nodes[0]
	var updated admin.Updated
	founder.Command("update", "job.toml", "--json", "--set", fmt.Sprint("rounds=", s.advance(5).Round+100)).JSON(&updated)
	for _, n := range s.nodes {
		n.Until("the update", func(s admin.Status) bool { return s.Generation == updated.Generation })
	}
	s.wantDone()
}

func (s *swarm) wantDone() {
	s.T.Helper()
	final := s.nodes[0].Await(admin.Done)
	if final.SavedRound < final.Rounds || final.ModelSHA256 == "" {
		s.T.Errorf("the founder ends with %+v", final)
	}
	for _, n := range s.nodes[1:] {
		if status := n.Await(admin.Done); s.program == "fedavg" && status.ModelSHA256 != final.ModelSHA256 {
			s.T.Errorf("%s ends with another model than the server: %+v", n.Name, status)
		}
	}
}

// onDisk loads the checkpoint of a node that is not running, which is that of round 0 if it has
// none. It opens a copy, changed by prepare, so that any repair is still left to the daemon.
func onDisk(t testing.TB, n *nodetest.Node, prepare func(dir string)) (round int64, skipped []error) {
	t.Helper()
	dir := t.TempDir()
	defer os.RemoveAll(dir)
	for _, part := range []string{"db", "blobs"} {
		if from := filepath.Join(n.State, part); exists(from) {
			check(t, os.CopyFS(filepath.Join(dir, part), os.DirFS(from)))
		}
	}
	if prepare != nil {
		prepare(dir)
	}
	folder, err := store.Open(dir)
	check(t, err)
	defer folder.Close()
	checkpoint, skipped, err := folder.Load()
	if check(t, err); checkpoint != nil {
		round = checkpoint.Round
	}
	return round, skipped
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func blobs(n *nodetest.Node) (names []string) {
	files, _ := os.ReadDir(filepath.Join(n.State, "blobs")) // it may not be there yet
	for _, file := range files {
		names = append(names, filepath.Join("blobs", file.Name()))
	}
	return names
}

func resources(t testing.TB, n *nodetest.Node) admin.Resources {
	t.Helper()
	used, err := n.Client.Resources(t.Context())
	check(t, err)
	return used
}
