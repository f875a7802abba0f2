package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestFedAvgResumesAfterKills(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", variant(h, "job.toml", "fedavg.toml", "rounds", "6", "min_peers", "2\nquorum = 2"), "--test", test)
	ticket := server.Invite()
	if s := server.Until("a cause", func(s admin.Status) bool { return strings.Contains(s.WaitingFor, "2 more") }); s.State != admin.Waiting || s.Round != 0 {
		t.Fatalf("a server with no clients: %+v", s)
	}
	server.Command("status", "--wait", "done", "--timeout", "50ms").Want(1, "it is waiting for 2 more")

	// The job is made endless for the kills, so that they come in mid-run on any machine.
	server.Command("update", "job.toml", "--set", "rounds=1000000").Want(0)
	a := h.Node("a", "--join", ticket, "--data", train, "--shard", "0/2")
	b := h.Node("b", "--join", "@"+h.Write("ticket.txt", ticket+"\r\n"), "--data", train, "--shard", "1/2")
	saved := int64(0)
	for _, victim := range []*nodetest.Node{server, b} {
		saved = server.Until("more rounds", func(s admin.Status) bool { return s.SavedRound >= saved+3 }).SavedRound
		victim.Kill()
		victim.Resume()
		if s := server.Until("a job", func(s admin.Status) bool { return s.State != admin.Joining }); s.Round < saved {
			t.Fatalf("round %d was saved, but the server is at %d", saved, s.Round)
		}
	}
	server.Until("more rounds", func(s admin.Status) bool { return s.Round >= saved+3 })
	a.Command("export", "--out", "early.onnx").Want(1, "export it on the server")
	wantAbsent(h, "early.onnx")

	server.Command("update", "job.toml").Want(0)
	final := server.Await(admin.Done)
	for _, client := range []*nodetest.Node{a, b} {
		if s := client.Await(admin.Done); s.ModelSHA256 != final.ModelSHA256 || final.Metrics["test_accuracy"] < 0.85 {
			t.Errorf("%s ends with %+v, the server with %+v", client.Name, s, final)
		}
	}
}

func TestUpdateGoesOnFromTheModelAtTheNewRate(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	first := variant(h, "first.toml", "fedavg.toml", "rounds", "2", "min_peers", "1", "batch_size", "0")
	second := variant(h, "second.toml", first, "learning_rate", "0.7")
	server := h.Node("server", "--job", first)
	h.Node("client", "--join", server.Invite(), "--data", train)
	server.Await(admin.Done)
	server.Command("export", "--out", "before.safetensors").Want(0)
	server.Command("update", second, "--set", "rounds=3").Want(0)
	server.Until("the third round", func(s admin.Status) bool { return s.Round == 3 && s.State == admin.Done })
	server.Command("export", "--out", "after.safetensors").Want(0)

	runLocal(h, second, "--nodes", "1", "--data", train, "--set", "rounds=1", "--set", "model.weights=before.safetensors", "--out", "want.safetensors")
	if off, moved := distance(h, "after.safetensors", "want.safetensors"), distance(h, "after.safetensors", "before.safetensors"); off > 1e-6 || moved < 1e-3 {
		t.Errorf("the model moved by %g, and is %g from one round at the new rate", moved, off)
	}
}

func TestUpdateReachesAMemberThatWasOffline(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	first := variant(h, "first.toml", "gossip.toml", "rounds", "2", "settle_rounds", "1", "min_peers", "3")
	second := variant(h, "second.toml", first, "rounds", "6", "learning_rate", "0.05")
	founding := []string{"--job", first, "--data", train, "--shard", "0/3"}
	a := h.Node("a", founding...)
	ticket := a.Invite()
	b := h.Node("b", "--join", ticket, "--data", train, "--shard", "1/3")
	c := h.Node("c", "--join", ticket, "--data", train, "--shard", "2/3")
	before := []admin.Status{a.Await(admin.Done), b.Await(admin.Done), c.Await(admin.Done)}
	c.Stop().Want(0)

	b.Command("update", second).Want(1, "only the node that founded")
	a.Command("update", "fedavg.toml").Want(1, `no class "peer"`)
	a.Command("update", second, "--set", "model.file=digits-lower.onnx").Want(1, "cannot go on from")
	var updated admin.Updated
	a.Command("update", second, "--json").JSON(&updated)
	a.Await(admin.Done)
	c.Resume()
	for i, n := range []*nodetest.Node{a, b, c} {
		s := n.Until("the new job's end", func(s admin.Status) bool { return s.JobDigest == updated.JobDigest && s.State == admin.Done })
		if s.Round != 7 || s.PeerID != before[i].PeerID || n.Status().ModelSHA256 == before[i].ModelSHA256 {
			t.Errorf("before the update: %+v\nafter it: %+v", before[i], s)
		}
	}

	a.Command("export", "--out", "live.safetensors").Want(0)
	a.Stop().Want(0)
	h.Node("a", "--job", "solo.toml", "--data", train).Wait().Want(1, "different job", "bbnode update")
	a.Command("export", "--out", "stopped.safetensors").Want(0)
	var history []admin.Round
	if a.Command("history", "--json").JSON(&history); len(history) != 7 || distance(h, "live.safetensors", "stopped.safetensors") != 0 {
		t.Errorf("the stopped node has %d rounds, or another model", len(history))
	}
	if s := h.Node("a", founding...).Await(admin.Done); s.JobDigest != updated.JobDigest {
		t.Errorf("the first command line resumed the job %s", s.JobDigest)
	}
}

func TestDataLeavesOnlyWithConsent(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	harmless := variant(h, "fedavg1.toml", "fedavg.toml", "rounds", "1", "min_peers", "1")
	split := variant(h, "split1.toml", "split.toml", "rounds", "1")
	h.Node("refusing", "--job", split).Wait().Want(1, "--allow-data-export", "to client")
	wantAbsent(h, "refusing")

	server := h.Node("server", "--job", harmless)
	client := h.Node("client", "--join", server.Invite(), "--data", train)
	client.Await(admin.Done)
	server.Command("update", split).Want(1, "--allow-data-export")
	server.Command("update", split, "--set", "rounds=2", "--allow-data-export").Want(0)
	client.Until("failure", func(s admin.Status) bool { return s.State == admin.Failed })
	client.Command("status").Want(1, "--allow-data-export", "i64[batch] to server")
	client.Stop().Want(1)
	client.Resume().Wait().Want(1, "--allow-data-export")
	client.Resume("--allow-data-export").Await(admin.Done)

	client.Stop().Want(0)
	client.Resume().Await(admin.Done)
	server.Command("update", split, "--set", "rounds=3").Want(0)
	client.Until("an update that sends no more", func(s admin.Status) bool { return s.Round == 3 && s.State == admin.Done })
}

func TestBadInputWritesNothing(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	founder := h.Node("founder", "--job", "fedavg.toml")
	ticket, revoked := founder.Invite(), founder.Invite()
	founder.Command("revoke", revoked).Want(0)
	h.Write("cut.onnx", string(h.Read("digits.onnx")[:1000]))
	h.Write("bad.csv", "a,label\n1,2\n")
	address := founder.Status().Addresses[0]
	busy, _, _ := strings.Cut(address, "/p2p/")
	for _, c := range []struct {
		code      int
		message   string
		arguments []string
	}{
		{1, "typo.toml:", []string{"--job", variant(h, "typo.toml", "solo.toml", "rounds", `"many"`), "--data", train}},
		{1, "cut.onnx", []string{"--job", variant(h, "cut.toml", "solo.toml", "file", `"cut.onnx"`), "--data", train}},
		{1, "bad.csv", []string{"--job", "solo.toml", "--data", "bad.csv"}},
		{1, "bad.csv", []string{"--join", ticket, "--data", "bad.csv"}},
		{1, "ticket", []string{"--join", ticket[:len(ticket)-9], "--data", train}},
		{1, "expired", []string{"--join", founder.Invite("--expires", "1ms"), "--data", train}},
		{1, "revoked", []string{"--join", revoked, "--data", train}},
		{1, "invite --class server", []string{"--join", ticket, "--class", "server"}},
		{1, busy, []string{"--job", "fedavg.toml", "--listen", busy}},
		{2, "bbnode invite", []string{"--bootstrap", address}},
		{2, "--job FILE", nil},
	} {
		result := h.Node("fresh", c.arguments...).Wait().Want(c.code, c.message)
		if strings.Count(result.Stderr, "bbnode: ") != 1 {
			t.Errorf("want one message, got:\n%s", result.Stderr)
		}
		wantAbsent(h, "fresh")
	}
	h.Node("founder", "--job", "fedavg.toml").Wait().Want(1, "in use")
	if s := founder.Status(); s.State != admin.Waiting {
		t.Errorf("after all that the founder is %s", s.State)
	}
}

func TestTerminatedNodeSaysGoodbye(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there are no signals")
	}
	t.Parallel()
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", variant(h, "job.toml", "fedavg.toml", "min_peers", "1", "local_epochs", "1000000"))
	client := h.Node("client", "--join", server.Invite(), "--data", train, "--threads", "1")
	server.Until("the request to leave", func(s admin.Status) bool { return s.Wire.FillsSent > 0 })
	client.Await(admin.Running)
	client.Signal(syscall.SIGTERM)
	client.Wait().Want(0)
	h.Eventually("the goodbye", func() bool {
		var peers []admin.Peer
		server.Command("peers", "--json").JSON(&peers)
		return len(peers) == 1 && peers[0].Health == "left"
	})
	if s := server.Status(); s.Round != 0 {
		t.Errorf("an abandoned round was counted: %+v", s)
	}
}

func TestRelayFoundsASwarmThatExitsWhenDone(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	h.Env = []string{"BBNODE_EXIT_WHEN_DONE=true"}
	relay := h.Node("relay", "--job", variant(h, "job.toml", "gossip.toml", "rounds", "2", "settle_rounds", "1"), "--class", "relay")
	nodes, ticket := []*nodetest.Node{relay}, relay.Invite()
	for i := range 2 {
		nodes = append(nodes, h.Node(fmt.Sprint("peer", i), "--join", ticket, "--data", train, "--shard", fmt.Sprint(i, "/2"), "--log-format", "json"))
	}
	for _, n := range nodes {
		n.Wait().Want(0)
	}
	var messages []string
	for line := range strings.Lines(nodes[1].Stderr()) {
		var record struct{ Msg string }
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		messages = append(messages, record.Msg)
	}
	if !slices.Contains(messages, "finished round 3") || !slices.Contains(messages, "done") {
		t.Errorf("the log is %q", messages)
	}
}

func TestSettingsTakePrecedenceInOrder(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	state := h.Path(strings.Repeat("long", 30)) // more than a socket's path can hold
	h.Write("node.toml", fmt.Sprintf("name = 'file'\njob = 'fedavg.toml'\nlisten = [%q]\n", nodetest.Loopback))
	for _, c := range []struct {
		want       string
		env, flags []string
	}{
		{"flag", []string{"BBNODE_NAME=variable"}, []string{"--config", "node.toml", "--name", "flag"}},
		{"variable", []string{"BBNODE_NAME=variable", "BBNODE_CONFIG=node.toml"}, nil},
		{"file", nil, []string{"--config", "node.toml"}},
		{"file", nil, nil},
	} {
		h.Env = append(c.env, "BBNODE_STATE="+state)
		p := h.Start(append([]string{"run"}, c.flags...)...)
		var s admin.Status
		if h.Run("status", "--wait", "waiting", "--json").JSON(&s); s.Name != c.want {
			t.Errorf("the name is %q, want %q", s.Name, c.want)
		}
		if info, err := os.Stat(state + "/" + admin.SocketName); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("the socket: %v, %v", info, err)
		}
		h.Run("stop").Want(0)
		p.Wait().Want(0)
	}
}

func TestFaultEndsInFailedAndAnUpdateMendsIt(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	wild := variant(h, "wild.toml", "solo.toml", "learning_rate", "1e30", "rounds", "2")
	h.Node("exiting", "--job", wild, "--data", train, "--exit-when-done").Wait().Want(1, "NaN")

	n := h.Node("staying", "--job", wild, "--data", train)
	n.Command("status", "--wait", "done").Want(1, "NaN")
	events := h.Start("events", "--follow", "--state", n.State)
	h.Eventually("past events", func() bool { return strings.Contains(events.Stdout(), "failed: ") })
	n.Command("update", wild, "--set", "model.learning_rate=0.1").Want(0)
	n.Await(admin.Done)
	n.Stop().Want(0)
	if text := events.Wait().Want(0).Stdout; !strings.Contains(text, "finished round 2") {
		t.Errorf("the events are:\n%s", text)
	}
}
