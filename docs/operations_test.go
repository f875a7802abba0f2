//go:build manual && unix

package docs_test

import (
	"regexp"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/nodetest"
)

// runOnAServer runs a page's shell blocks, in the order of their indexes, on the founder of a
// finished swarm, and gives what they printed. It needs bash, curl and tar.
func runOnAServer(t *testing.T, page string, order ...int) (*nodetest.Host, string) {
	t.Helper()
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", "fedavg.toml", "--test", configs.Test)
	for _, name := range []string{"north", "south"} {
		h.Node(name, "--join", server.Invite(), "--data", configs.Train)
	}
	server.Await(admin.Done)
	blocks, script := ownBlocks(t, page), ""
	if len(order) != len(blocks) {
		t.Fatalf("the order has %d of the %d blocks", len(order), len(blocks))
	}
	for _, i := range order {
		script += blocks[i]
	}
	out := runShell(t, h.Dir, script, "BBNODE_STATE="+server.State)
	server.Wait().Want(0)
	return h, out
}

func TestOperationsPage(t *testing.T) {
	h, _ := runOnAServer(t, "operations.md", 2, 0, 1) // the backup stops the node
	restored := h.Node("restored")
	restored.Invite()
	if status := restored.Status(); status.Generation != 2 {
		t.Errorf("the restored founder runs generation %d of the job", status.Generation)
	}
	page := pageText(t, "operations.md")
	for _, key := range config.Keys() {
		if !regexp.MustCompile("(?m)^\\| [^|]*`--" + key.Name + "`").MatchString(page) {
			t.Errorf("the table of settings lacks --%s", key.Name)
		}
	}
}

func TestAdminAPIPage(t *testing.T) {
	h, out := runOnAServer(t, "admin-api.md", 0, 1)
	for _, want := range []string{`"state":"done"`, `"name":"south"`, `[{"round":19,`, `"sequence":1,`, `"steps":[`, `"heap_bytes":`, `"ticket":"`} {
		if !strings.Contains(out, want) {
			t.Errorf("no answer has %s", want)
		}
	}
	if !strings.Contains(string(h.Read("trained.safetensors")), `"F32"`) {
		t.Error("the export holds no tensors")
	}
	page := pageText(t, "operations.md")
	for _, series := range regexp.MustCompile(`# TYPE (bbnode_\w+)`).FindAllStringSubmatch(out, -1) {
		if !strings.Contains(page, "`"+series[1]+"`") {
			t.Errorf("operations.md lacks the series %s", series[1])
		}
	}
}
