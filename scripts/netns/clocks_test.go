//go:build netns

package netns

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bbnode/node/nodetest"
)

// buildWithWrongClock builds bbnode with a time.Now that is five minutes fast. No namespace has a
// wall clock of its own, and Go reads the clock without the C library, so the change is made in
// the standard library's source.
func buildWithWrongClock(t *testing.T, h *nodetest.Host) string {
	const reading = "sec, nsec, mono := runtimeNow()"
	file := filepath.Join(strings.TrimSpace(execute(t, "", "go", "env", "GOROOT")), "src", "time", "time.go")
	source, err := os.ReadFile(file)
	must(t, err)
	h.Write("time.go", strings.Replace(string(source), reading, reading+"; sec += 300", 1))
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{file: h.Path("time.go")}})
	must(t, err)
	execute(t, string(overlay), "go", "build", "-buildvcs=false", "-overlay", "/dev/stdin", "-o", h.Path("bbnode-fast"), "bbnode/cmd/bbnode")
	return h.Path("bbnode-fast")
}

func TestClocksFiveMinutesApart(t *testing.T) {
	internet, h := newWorld(t)
	binary := buildWithWrongClock(t, h)
	runFast := func(m *machine, name string, arguments ...string) daemon {
		fast := m.host()
		fast.Prefix = m.inside("sh", "-c", `shift; exec "$0" "$@"`, binary)
		return daemon{fast.Node(name, arguments...), m}
	}
	// Both the relay and the server are out of step with one client, and in step with another.
	relay := internet.machine().run("relay", "--class", "relay", "--job", writeJob(h, "fedavg", digits, `round_timeout = "1m"`))
	server := runFast(internet.behindNAT(scattersPorts).machine(), "server", "--join", relay.Invite("--class", "server"))
	right := internet.behindNAT(scattersPorts).machine().run("right", holding(0, 2, "--join", relay.Invite())...)
	fast := runFast(internet.machine(), "fast", holding(1, 2, "--join", relay.Invite())...)
	finishAlike(server, right, fast)
	if lead := server.history()[0].Ended.Sub(right.history()[0].Ended); lead < 4*time.Minute {
		t.Errorf("the server's clock is only %v ahead", lead)
	}
	if got, want := len(right.history()), len(server.history()); got != want {
		t.Errorf("a client took part in %d of %d rounds", got, want)
	}
}
