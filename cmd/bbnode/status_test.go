package main

import (
	"encoding/json"
	"strings"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestWatchFollowsANodeUntilItStops(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", "fedavg.toml")
	ticket := server.Invite()
	text, asJSON := h.Start("status", "--watch", "--state", server.State), h.Start("status", "--watch", "--json", "--state", server.State)
	bothShow := func(what string) {
		h.Eventually(what, func() bool { return strings.Contains(text.Stdout(), what) && strings.Contains(asJSON.Stdout(), what) })
	}
	bothShow("waiting for 2 more clients")
	h.Node("a", "--join", ticket, "--data", train)
	h.Node("b", "--join", ticket, "--data", train)
	bothShow("done")
	server.Stop().Want(0)
	text.Wait().Want(0, "The daemon has stopped")
	for line := range strings.Lines(asJSON.Wait().Want(0).Stdout) {
		var status admin.Status
		if err := json.Unmarshal([]byte(line), &status); err != nil || status.Name != "server" {
			t.Errorf("the line %q is no status: %v", line, err)
		}
	}
}

func TestNoTimeIsLeftWhileTheServerIsGone(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", variant(h, "job.toml", "fedavg.toml", "rounds", "1000000", "min_peers", "1"))
	client := h.Node("client", "--join", server.Invite(), "--data", train)
	client.Until("an estimate", func(s admin.Status) bool { return s.SecondsLeft > 0 })
	server.Stop().Want(0)
	client.Until("the cause", func(s admin.Status) bool { return strings.Contains(s.WaitingFor, "a node of the class server") })
	if text := client.Command("status").Want(0).Stdout; strings.Contains(text, " left;") {
		t.Errorf("it still estimates:\n%s", text)
	}
}

func TestCheckpointEveryPutsSavingOffUntilAStop(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	n := h.Node("a", "--job", variant(h, "job.toml", "solo.toml", "rounds", "1000000"), "--data", train, "--threads", "1", "--checkpoint-every", "1h")
	first := n.Until("the first save", func(s admin.Status) bool { return s.SavedRound > 0 })
	// Enough rounds that, without the flag, a later one would have been saved.
	status := n.Until("rounds", func(s admin.Status) bool { return float64(s.Round-first.Round)*s.RoundSeconds > 1.5 })
	if status.SavedRound != first.SavedRound {
		t.Errorf("the rounds %d and %d were saved within an hour", first.SavedRound, status.SavedRound)
	}
	n.Stop().Want(0)
	if resumed := n.Resume().Await(admin.Running); resumed.SavedRound < status.Round {
		t.Errorf("it was stopped after round %d, and resumes from %d", status.Round, resumed.SavedRound)
	}
}
