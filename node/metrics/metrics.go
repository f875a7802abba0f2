// Package metrics shows a node to Prometheus. Every figure is read from the node's status when it
// is asked for, so a node that is not scraped pays nothing.
package metrics

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bbnode/node/admin"
)

// Route is where [Handler] belongs, as a pattern of [http.ServeMux].
const Route = "GET /metrics"

// Node is what is measured.
type Node interface {
	Status() admin.Status
	Peers() []admin.Peer
}

// Handler serves the metrics of a node, and those of its process.
func Handler(n Node) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{n}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type collector struct{ node Node }

// Describe announces nothing, since the series depend on the job and the members.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	samples(out).addStatus(c.node.Status())
	for _, peer := range c.node.Peers() {
		samples(out).addPeer(peer)
	}
}

type samples chan<- prometheus.Metric

// add makes a counter of a name that ends in _total, and a gauge of any other.
func (s samples) add(name, help string, value float64, labels prometheus.Labels) {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	for key, text := range labels {
		labels[key] = strings.ToValidUTF8(text, "\uFFFD")
	}
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("bbnode_"+name, help, nil, labels), kind, value)
}

func (s samples) addStatus(status admin.Status) {
	s.add("info", "Who the node is and what it runs; always 1.", 1, prometheus.Labels{
		"peer_id": string(status.PeerID), "name": status.Name, "class": status.Class,
		"program": status.Program, "job_digest": status.JobDigest, "generation": strconv.FormatUint(status.Generation, 10),
	})
	for _, state := range admin.States() {
		s.add("state", "1 for the node's state, 0 for the others.", oneIf(state == status.State), prometheus.Labels{"state": state})
	}
	s.add("warnings", "Warnings that status shows.", float64(len(status.Warnings)), nil)
	s.add("members", "Live members, this node included.", float64(status.Members), nil)
	s.add("round", "Finished rounds.", float64(status.Round), nil)
	s.add("rounds", "Rounds of the job.", float64(status.Rounds), nil)
	s.add("saved_round", "The last round that is on disk.", float64(status.SavedRound), nil)
	s.add("round_seconds", "Median time from one round's end to the next.", status.RoundSeconds, nil)
	s.add("peak_rss_bytes", "The most memory that the process has held.", float64(status.PeakRSSBytes), nil)
	for name, value := range status.Metrics {
		s.add("metric", "The latest value of a metric of the program.", value, prometheus.Labels{"name": name})
	}
	w := status.Wire
	s.addTraffic("wire_bytes_total", "Bytes of envelopes.", float64(w.BytesSent), float64(w.BytesReceived), prometheus.Labels{})
	s.addTraffic("wire_envelopes_total", "Envelopes.", float64(w.EnvelopesSent), float64(w.EnvelopesReceived), prometheus.Labels{})
	s.addTraffic("wire_fills_total", "Values in envelopes.", float64(w.FillsSent), float64(w.FillsReceived), prometheus.Labels{})
}

func (s samples) addPeer(p admin.Peer) {
	labels := prometheus.Labels{"peer_id": string(p.ID), "name": p.Name, "class": p.Class}
	s.add("peer_up", "1 if the peer is alive; 0 if it is a suspect, is lost or has left.", oneIf(p.Health == "alive"), labels)
	s.add("peer_round", "Rounds that the peer has finished.", float64(p.Round), labels)
	if p.Path != "" {
		s.add("peer_relayed", "1 if the connection to the peer is relayed, 0 if it is direct.", oneIf(p.Path == "relayed"), labels)
		s.add("peer_round_trip_seconds", "Round trip to the peer.", p.RoundTrip, labels)
	}
	s.addTraffic("peer_bytes_total", "Bytes exchanged with the peer.", float64(p.BytesSent), float64(p.BytesReceived), labels)
}

// addTraffic writes to labels.
func (s samples) addTraffic(name, help string, sent, received float64, labels prometheus.Labels) {
	for direction, value := range map[string]float64{"sent": sent, "received": received} {
		labels["direction"] = direction
		s.add(name, help, value, labels)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
