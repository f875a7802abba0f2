//go:build faults

package faults

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bbnode/node/nodetest"
)

// warmUp is the rounds after which the journal and the other lists of recent rounds are full.
const warmUp = 1100

// gauges are what must stay flat, each with the growth that is let pass. The heap swings by
// about 1 MiB either way. The folder has the history, which is meant to grow, and which reaches its
// tables in steps.
var gauges = []struct {
	name  string
	slack int64
	read  func(testing.TB, *nodetest.Node) int64
}{
	{"heap", 2 << 20, func(t testing.TB, n *nodetest.Node) int64 { return resources(t, n).HeapBytes }},
	{"goroutines", 10, func(t testing.TB, n *nodetest.Node) int64 { return int64(resources(t, n).Goroutines) }},
	{"descriptors", 5, func(t testing.TB, n *nodetest.Node) int64 {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", n.PID()))
		check(t, err)
		return int64(len(open))
	}},
	{"folder", 1 << 20, func(t testing.TB, n *nodetest.Node) (size int64) {
		check(t, filepath.WalkDir(n.State, func(_ string, file fs.DirEntry, err error) error {
			if err == nil {
				if info, err := file.Info(); err == nil { // it may have been pruned meanwhile
					size += info.Size()
				}
			}
			return err
		}))
		return size
	}},
}

// levels reads each gauge of each node. It takes the least of several readings, to leave out what a
// round holds for a moment.
func (s *swarm) levels() (levels [3][]int64) {
	for i, n := range s.nodes {
		for _, gauge := range gauges {
			least := int64(math.MaxInt64)
			for range 5 {
				least = min(least, gauge.read(s.T, n))
			}
			levels[i] = append(levels[i], least)
		}
	}
	return levels
}

func TestALongRunStaysFlat(t *testing.T) {
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			s := newSwarm(t, program, endless).startAll()
			s.Patience = 10 * time.Minute
			reach(s.nodes[0], warmUp)
			early, from := s.levels(), s.nodes[0].Status().Round
			to := reach(s.nodes[0], from+int64(count(1000, 5000))).Round
			late := s.levels()
			for i, n := range s.nodes {
				line := fmt.Sprintf("%s %s, rounds %d to %d:", n.Status().Class, n.Name, from, to)
				for g, gauge := range gauges {
					line += fmt.Sprintf(" %s %d to %d;", gauge.name, early[i][g], late[i][g])
					if late[i][g] > early[i][g]+gauge.slack {
						t.Errorf("%s: %s grew by more than %d", n.Name, gauge.name, gauge.slack)
					}
				}
				t.Log(line)
			}
			s.finish()
		})
	}
}

func TestTheDaemonHasNoDataRace(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "bbnode")
	build := exec.Command("go", "build", "-race", "-buildvcs=false", "-ldflags=-s", "-o", binary, "bbnode/cmd/bbnode")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Setenv("BBTEST_BINARY", binary)
	t.Setenv("GORACE", "halt_on_error=1 atexit_sleep_ms=0")
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			s := newSwarm(t, program, endless).startAll()
			wantClean := func(n *nodetest.Node) {
				if log := n.Stderr(); strings.Contains(log, "DATA RACE") {
					t.Errorf("%s:\n%s", n.Name, log[strings.Index(log, "DATA RACE"):])
				}
			}
			defer func() {
				for _, n := range s.nodes {
					wantClean(n)
				}
			}()
			for _, command := range [][]string{{"status"}, {"peers"}, {"events"}, {"history"}, {"export", "--out", "model.onnx"}} {
				s.advance(int64(count(4, 100)))
				s.nodes[0].Command(command...).Want(0)
			}
			for i, n := range s.nodes[:2] {
				n.Kill()
				wantClean(n)
				opened(s.start(i))
				s.advance(5)
			}
			s.finish()
			for _, n := range s.nodes {
				n.Stop().Want(0)
			}
		})
	}
}
