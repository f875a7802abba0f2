package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/nodetest"
)

func readFromRoot(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExampleNodeConfigsMakeASwarm(t *testing.T) {
	t.Parallel()
	h := nodetest.NewHost(t)
	start := func(name, example string, arguments ...string) *nodetest.Node {
		file := h.Write(name+".toml", readFromRoot(t, "configs/node-"+example+".toml"))
		return h.Node(name, append(arguments, "--config", file)...)
	}
	server := start("server", "server")
	h.Write("ticket", server.Invite("--class", "relay"))
	// The empty flag overrides the example's public name, which nobody may dial.
	relay := start("relay", "relay", "--announce", "")
	relay.Await(admin.Running)
	h.Write("ticket", server.Invite())
	for _, n := range []*nodetest.Node{start("a", "client"), start("b", "client"), server} {
		n.Await(admin.Done)
	}
	if status := server.Status(); status.Members != 4 || status.Metrics["test_accuracy"] < 0.9 {
		t.Errorf("the server has %d members and the metrics %v", status.Members, status.Metrics)
	}
}

func TestCommentedSettingsOfNodeConfigsLoad(t *testing.T) {
	h := nodetest.NewHost(t)
	commented := regexp.MustCompile(`(?m)^# (\w+ = )`)
	for _, name := range []string{"configs/node-relay.toml", "configs/node-server.toml", "configs/node-client.toml", "scripts/deb/node.toml"} {
		var settings config.Config
		file := h.Write("node.toml", commented.ReplaceAllString(readFromRoot(t, name), "$1"))
		if err := settings.ReadFile(h.Path(file)); err != nil || settings.Job+settings.Join == "" {
			t.Errorf("%s gives the job %q, the ticket %q and the error %v", name, settings.Job, settings.Join, err)
		}
	}
}

func TestCommandsLookWhereTheServiceKeepsItsState(t *testing.T) {
	start := regexp.MustCompile(`(?m)^ExecStart=.* --state (\S+)`).FindStringSubmatch(readFromRoot(t, "configs/bbnode.service"))
	if start == nil || start[1] != config.SystemState {
		t.Errorf("the unit has %q, and the commands look in %s", start, config.SystemState)
	}
}
