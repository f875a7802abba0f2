package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/metrics"
	"bbnode/wire"
)

type node struct {
	status admin.Status
	peers  []admin.Peer
}

func (n node) Status() admin.Status { return n.status }
func (n node) Peers() []admin.Peer  { return n.peers }

func TestScrape(t *testing.T) {
	status := admin.Status{
		State: admin.Running, Round: 7, Metrics: map[string]float64{"test_loss": 0.25, "odd\xff": 1},
		Wire: wire.Counters{BytesSent: 10, BytesReceived: 20},
	}
	peers := []admin.Peer{
		{ID: "a", Name: "x\"} 1\nforged", Class: "client", Health: "alive", Path: "relayed", BytesSent: 3},
		{ID: "b", Name: "gone", Class: "client", Health: "lost"},
	}
	response := httptest.NewRecorder()
	metrics.Handler(node{status, peers}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	text := response.Body.String()
	for _, line := range []string{
		`bbnode_state{state="running"} 1`, `bbnode_state{state="done"} 0`, `bbnode_round 7`,
		`bbnode_metric{name="test_loss"} 0.25`, "bbnode_metric{name=\"odd\uFFFD\"} 1",
		`# TYPE bbnode_wire_bytes_total counter`, `bbnode_wire_bytes_total{direction="received"} 20`,
		`bbnode_peer_relayed{class="client",name="x\"} 1\nforged",peer_id="a"} 1`,
		`bbnode_peer_bytes_total{class="client",direction="sent",name="x\"} 1\nforged",peer_id="a"} 3`,
		`bbnode_peer_up{class="client",name="gone",peer_id="b"} 0`, `# TYPE go_goroutines gauge`,
	} {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("there is no line %s", line)
		}
	}
	if strings.Contains(text, `bbnode_peer_round_trip_seconds{class="client",name="gone"`) {
		t.Error("a peer without a connection has a round trip")
	}
}
