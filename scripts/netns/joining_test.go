//go:build netns

package netns

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/node/admin"
)

func TestTwoMachines(t *testing.T) {
	internet, h := newWorld(t)
	a, b := internet.machine().host(), internet.machine().host()
	b.Env = []string{"XDG_STATE_HOME=" + h.Path("b")}
	a.Start(append([]string{"run", "--job", configs.Example}, holding(0, 2)...)...)
	a.Run("status", "--wait", admin.Waiting).Want(0)
	ticket := strings.TrimSpace(a.Run("invite").Want(0).Stdout)
	b.Start(append([]string{"run", "--join", ticket}, holding(1, 2)...)...)
	b.Run("status", "--wait", admin.Done).Want(0)
	b.Run("export", "--out", "trained.onnx").Want(0)
	var metrics map[string]any
	b.Run("predict", "trained.onnx", "--job", configs.Example, "--data", configs.Test, "--json").JSON(&metrics)
	if accuracy, _ := metrics["accuracy"].(float64); accuracy < 0.9 {
		t.Errorf("the exported model scores %v", metrics)
	}
}

func TestGossipOutlivesItsFounder(t *testing.T) {
	internet, h := newWorld(t)
	founder := internet.machine().run("founder", holding(0, 4, "--job", writeJob(h, "gossip", digits, "rounds = 100", "local_epochs = 5", "min_peers = 4"))...)
	others := internet.joiners(3, 4, founder.Invite())
	founder.reaches(2)
	founder.Kill()
	before := others[0].reaches(0)
	finish(others...)
	after := others[0].Status()
	if before.State == admin.Done || after.Wire.FillsReceived < before.Wire.FillsReceived+20 {
		t.Errorf("the others did not gossip after the kill: from %+v to %+v", before, after)
	}
}

func TestEightNodesFormOneSwarm(t *testing.T) {
	t.Parallel()
	for trial := range form(1, 20) {
		for _, early := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d,before_the_founder=%v", trial, early), func(t *testing.T) {
				internet, h := newWorld(t)
				founder := internet.machine().run("founder", holding(0, 8, "--job", writeJob(h, "gossip", digits, "rounds = 2", "min_peers = 8"))...)
				ticket := founder.Invite()
				if early {
					founder.Stop().Want(0)
				}
				joiners := internet.joiners(7, 8, ticket)
				if early {
					for _, d := range joiners {
						d.warns("no route to any member")
					}
					founder.Resume()
				}
				for _, d := range append(joiners, founder) {
					d.counts(8)
					finish(d)
				}
			})
		}
	}
}

func TestManyNodesBehindOneAddress(t *testing.T) {
	internet, h := newWorld(t)
	n := form(12, 30)
	server := internet.machine().run("server", "--job", writeJob(h, "fedavg", digits, "rounds = 3", fmt.Sprint("min_peers = ", n)))
	clients := internet.behindNAT(keepsPorts).joiners(n, n+1, server.Invite())
	finishAlike(server, clients...)
	for _, d := range append(clients, server) {
		d.counts(n + 1)
	}
}

func TestLargeSwarmKeepsFewConnections(t *testing.T) {
	const bound = 28 // idle ones are released above 24, and a few may be in the making
	internet, h := newWorld(t)
	n := form(32, 100)
	job := writeJob(h, "gossip", digits, "rounds = 10", "settle_rounds = 5", fmt.Sprint("min_peers = ", n))
	founder := internet.machine().run("founder", holding(0, n, "--job", job)...)
	all := append(internet.joiners(n-1, n, founder.Invite()), founder)
	most := 0
	for _, d := range all[:n-1] { // the founder is dialled by every joiner, and lets go of them later
		d.Until("the end", func(s admin.Status) bool {
			most = max(most, d.connections(), all[rand.N(n-1)].connections())
			return s.State == admin.Done
		})
	}
	finish(founder)
	if t.Logf("the most connections that a joiner was seen with: %d", most); most > 2*bound {
		t.Error("that is too many")
	}
	for _, d := range all {
		d.counts(n)
		h.Eventually(d.Name+" to release connections", func() bool { return d.connections() <= bound })
		if received := d.Status().Wire.FillsReceived; received == 0 {
			t.Errorf("%s received nothing", d.Name)
		}
	}
}

func TestLateJoinerCatchesUpThoughItsSourceDies(t *testing.T) {
	internet, h := newWorld(t)
	size := form(4, 20) * megabyte
	job := writeJob(h, "gossip", writeNetwork(h, size), endless, "min_peers = 3")
	founder := internet.machine().run("founder", holding(0, 20, "--job", job)...)
	ticket := founder.Invite()
	sources := append(internet.joiners(2, 20, ticket), founder)
	ahead := founder.reaches(20)

	far := internet.machine()
	far.throttle(10 * megabit)
	if transfer := float64(8*size) / (10 * megabit); transfer < ahead.RoundSeconds {
		t.Fatalf("a transfer of %g s does not outlast a round of %g s", transfer, ahead.RoundSeconds)
	}
	late := far.run("late", holding(3, 20, "--join", ticket)...)
	source := -1
	late.Until("a model on its way", func(s admin.Status) bool {
		source = slices.IndexFunc(sources, func(d daemon) bool {
			return slices.ContainsFunc(s.Tasks, func(task admin.Task) bool { return task.Name == "receiving from "+d.Name && task.Done < task.Total/2 })
		})
		return source >= 0 && s.Round == 0 // nobody pushes to a node that is so far behind
	})
	sources[source].Kill()
	late.reaches(ahead.Round)
	h.Eventually("a round of its own", func() bool { return len(late.history()) > 0 })
	if first := late.history()[0].Round; first < ahead.Round {
		t.Errorf("it began at round %d, when the others were past %d", first, ahead.Round)
	}
}

func TestReturningAfterTheEnd(t *testing.T) {
	internet, h := newWorld(t)
	server := internet.machine().run("server", "--job", writeJob(h, "fedavg", digits, "rounds = 100", "local_epochs = 5", "min_peers = 3", "quorum = 1"))
	clients := internet.joiners(3, 4, server.Invite())
	server.reaches(1)
	for _, d := range clients[1:] {
		d.Kill()
	}
	if server.reaches(0).State == admin.Done {
		t.Fatal("the job ended before the clients were killed")
	}
	finish(server)
	clients[1].Resume()
	finishAlike(server, clients[:2]...)
	for _, d := range []daemon{server, clients[0], clients[1]} {
		d.Stop().Want(0)
	}
	clients[2].Resume()
	clients[2].warns("nobody is left")
}
