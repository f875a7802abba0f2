//go:build faults

package faults

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bbnode/node/admin"
)

// Each swarm lives through one job and killsPerJob kills, from its first start to its last round.
const killsPerJob = 20

// roundsPerJob is more for gossip, which does not wait for a node that is down.
var roundsPerJob = map[string]int{"fedavg": 400, "gossip": 2000}

func TestKillsLoseNothingThatWasSaved(t *testing.T) {
	for seed := range count(2, 10) {
		program := programs[seed%len(programs)]
		t.Run(fmt.Sprint(program, "/seed ", seed), func(t *testing.T) {
			t.Parallel()
			k := &killer{
				swarm: newSwarm(t, program, roundsPerJob[program]), random: rand.New(rand.NewPCG(uint64(seed), 0)), moments: map[string]int{},
			}
			for i := range k.nodes {
				k.duringFirstStart(i)
			}
			for k.kills < killsPerJob {
				reach(k.nodes[0], int64(roundsPerJob[program]*k.kills/(killsPerJob-1)))
				k.atRandom(k.random.IntN(len(k.nodes)+1) % len(k.nodes)) // the founder twice as often
			}
			k.wantDone()
			t.Logf("%d kills: %v", k.kills, k.moments)
		})
	}
}

type killer struct {
	*swarm
	random *rand.Rand
	// saved is the last saved_round that each node has reported.
	saved   [3]int64
	kills   int
	moments map[string]int
}

// duringFirstStart kills a node while it makes its state folder.
func (k *killer) duringFirstStart(i int) {
	db := filepath.Join(k.start(i).State, "db")
	if !spinUntil(k.Patience, func() bool { return exists(db) }) {
		k.T.Fatalf("%s was never made", db)
	}
	k.kill(i, 8*time.Millisecond, "first start")
	k.wantOpened(i)
}

func (k *killer) atRandom(i int) {
	n := k.nodes[i]
	status := n.Status()
	k.saved[i] = max(k.saved[i], status.SavedRound)
	before := blobs(n)
	isNew := func(name string) bool { return !slices.Contains(before, name) }
	saves := status.State != admin.Done
	if k.random.IntN(2) == 0 && saves && spinUntil(time.Second, func() bool { return slices.ContainsFunc(blobs(n), isNew) }) {
		k.kill(i, 500*time.Microsecond, "checkpoint begun")
	} else {
		k.kill(i, 10*time.Millisecond, status.State)
	}
	if k.random.IntN(4) == 0 && k.kills < killsPerJob-1 {
		k.kill(i, 100*time.Millisecond, "restart")
	}
	k.wantOpened(i)
}

// kill kills a node at a random moment within a span, checks its disk, and starts it again.
func (k *killer) kill(i int, span time.Duration, moment string) {
	n := k.nodes[i]
	select {
	case <-time.After(time.Duration(k.random.Int64N(int64(span)))):
	case <-n.Exited():
		k.T.Fatalf("%s has exited by itself", n.Name)
	}
	n.Kill()
	k.kills++
	k.moments[moment]++
	if round, skipped := onDisk(k.T, n, nil); round < k.saved[i] || skipped != nil {
		k.T.Fatalf("%s reported round %d as saved, but a kill (%s) left round %d: %v", n.Name, k.saved[i], moment, round, skipped)
	}
	k.start(i)
}

func (k *killer) wantOpened(i int) {
	if status := opened(k.nodes[i]); status.State == admin.Failed || min(status.Round, status.SavedRound) < k.saved[i] {
		k.T.Fatalf("round %d was saved, but the node restarts with %+v", k.saved[i], status)
	}
}

// spinUntil notices within microseconds, where a kill has to follow a change on disk closely.
func spinUntil(limit time.Duration, reached func() bool) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(50 * time.Microsecond) {
		if reached() {
			return true
		}
	}
	return false
}
