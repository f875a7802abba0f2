//go:build realdata

package realdata

import "testing"

func TestFedAvgLearns(t *testing.T) {
	local(newHost(t), mlp("fedavg", 6), 4).wantAccuracy(t, "fedavg", 85)
}

func TestGossipLearns(t *testing.T) {
	local(newHost(t), mlp("gossip", 10), 8).wantAccuracy(t, "gossip", 85)
}

// Alone, a node that has two of the ten labels cannot pass 20%.
func TestGossipLearnsFromTwoLabelsEach(t *testing.T) {
	s := local(newHost(t), mlp("gossip", 20).with("params.fanout", 3), 10, "--split", "labels:2")
	s.wantAccuracy(t, "gossip with two labels each", 50)
	if lowest, highest := s.accuracy(); highest-lowest > 2 {
		t.Error("want all nodes within 2 points")
	}
}
