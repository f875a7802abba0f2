package programs_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func searchSwarm(t *testing.T) swarm {
	s := newSwarm(t, "search", params{"min_peers": 3})
	for i, name := range []string{"a", "b", "c"} {
		s.add(name, "peer", toy.Site{Data: toy.Data{Examples: 1, Value: float32(10 * i)}})
	}
	s.finish()
	return s
}

func (s swarm) search(n *sim.Node, queries ...float32) map[string]ir.Value {
	s.t.Helper()
	hits, err := n.Invoke(time.Second, "search", map[string]ir.Value{"query": tensor.Of(queries, len(queries), 1), "k": tensor.Scalar[int64](2)})
	s.must(err)
	return hits
}

func TestSearchMergesTheNearestOfAllNodes(t *testing.T) {
	s := searchSwarm(t)
	hits := s.search(s.Node("a"), 1, 18)
	distances := tensor.Data[float32](hits["distances"].(*tensor.Tensor))
	if !slices.Equal(hits["owners"].(ir.Peers), ir.Peers{"a", "b", "c", "b"}) || !slices.Equal(distances, []float32{1, 81, 4, 64}) || len(hits["missing"].(ir.Peers)) > 0 {
		t.Errorf("the answer is %v, with the distances %v", hits, distances)
	}
}

func TestSearchNamesThoseThatDidNotAnswer(t *testing.T) {
	s := searchSwarm(t)
	s.Node("c").Crash()
	for range 2 { // before the view shows the loss, and after
		if hits := s.search(s.Node("a"), 18); !slices.Equal(hits["missing"].(ir.Peers), ir.Peers{"c"}) {
			t.Errorf("the answer is %v", hits)
		}
	}
}

func TestAcknowledgedVectorSurvivesACrash(t *testing.T) {
	s := searchSwarm(t)
	b := s.Node("b")
	added, err := b.Invoke(time.Second, "add", map[string]ir.Value{"vectors": tensor.Of([]float32{50}, 1, 1)})
	s.must(err)
	b.Restart()
	s.must(s.RunFor(time.Second))
	id := tensor.Data[int64](added["ids"].(*tensor.Tensor))[0]
	if got := tensor.Data[int64](s.search(s.Node("a"), 49)["ids"].(*tensor.Tensor))[0]; got != id {
		t.Errorf("the nearest is %d, want %d", got, id)
	}
}

func TestQueryOfTheWrongWidthIsAnError(t *testing.T) {
	s := searchSwarm(t)
	_, err := s.Node("a").Invoke(time.Second, "search", map[string]ir.Value{"query": tensor.Of([]float32{1, 2}, 1, 2)})
	if err == nil || !strings.Contains(err.Error(), "Search on slot index") {
		t.Errorf("the error is %v", err)
	}
}

func TestMisshapenReplyCountsAsMissing(t *testing.T) {
	s := searchSwarm(t)
	s.Network.Tamper = func(from, _ *sim.Node, m *ir.Message) []*ir.Message {
		if from.Name == "b" && m.Kind == ir.MessageReply {
			m.Fills[1].Value = tensor.New(tensor.F32, 3, 3)
		}
		return []*ir.Message{m}
	}
	hits := s.search(s.Node("a"), 18)
	if !slices.Equal(hits["owners"].(ir.Peers), ir.Peers{"c", "a"}) || !slices.Equal(hits["missing"].(ir.Peers), ir.Peers{"b"}) {
		t.Errorf("the answer is %v", hits)
	}
}
