package programs_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/engine"
	"bbnode/ir"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func TestSoloResumesWhereItSaved(t *testing.T) {
	s := newSwarm(t, "solo", params{"rounds": 200, "local_epochs": 2})
	n := s.add("a", "peer", site(1, 5))
	s.reach(n, 100)
	n.Restart()
	s.finish()
	s.wantWeight(400)
}

func TestFedAvgWeightsClientsByTheirExamples(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 3})
	server := s.add("server", "server", toy.Site{})
	s.add("a", "client", site(1, 30))
	s.add("b", "client", site(5, 10))
	s.finish()
	s.wantWeight(3 * 2)
	if got := server.Status().Metrics["train_loss"]; got != 4 {
		t.Errorf("train_loss is %v, want the weight before the last round", got)
	}
	for _, n := range s.Nodes() {
		if len(n.Rounds) != 3 || n.Unconsumed() > 0 {
			t.Errorf("%s reported the rounds %v and holds %d messages", n.Name, n.Rounds, n.Unconsumed())
		}
	}
}

func TestFederatedEvaluationAsksOnlyThoseWithTestData(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 4, "eval_every": 3, "local_epochs": 0, "min_peers": 3})
	server := s.add("server", "server", toy.Site{})
	s.add("a", "client", toy.Site{Model: toy.Model{Stride: 1}, Data: toy.Data{Examples: 1, TestExamples: 30}})
	s.add("b", "client", toy.Site{Model: toy.Model{Stride: 5}, Data: toy.Data{Examples: 1, TestExamples: 10}})
	s.add("c", "client", site(100, 1))
	models := 0
	s.Network.Tamper = func(_, to *sim.Node, m *ir.Message) []*ir.Message {
		if to.Name == "c" && m.Kind == ir.MessageRequest && ir.SizeOf(m.Fills[0].Value) > 0 {
			models++
		}
		return []*ir.Message{m}
	}
	s.finish()
	for i, end := range server.Rounds {
		if got, evaluated := end.Metrics["federated_loss"]; evaluated != (i >= 2) || evaluated && got != 2 {
			t.Errorf("round %d has the metrics %v", end.Round, end.Metrics)
		}
	}
	if models != 4 {
		t.Errorf("the client without test data was sent %d models in 4 rounds", models)
	}
}

func TestServerWithoutClientsWaits(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"min_peers": 3})
	server := s.add("server", "server", toy.Site{})
	s.add("a", "client", site(1, 1))
	if s.RunUntil(time.Hour, func() bool { return server.Status().State != engine.Waiting }) == nil {
		t.Errorf("for a moment the status was %+v", server.Status())
	}
	if got := server.Status(); got.State != engine.Waiting || got.Round != 0 || got.WaitingFor != "waiting for 2 more clients" {
		t.Errorf("status is %+v", got)
	}
}

func TestLostClientHoldsARoundOnlyIfTheQuorumNeedsIt(t *testing.T) {
	for quorum, holds := range map[int]bool{2: false, 3: true} {
		s := newSwarm(t, "fedavg", params{"rounds": 3, "min_peers": 3, "quorum": quorum})
		server := s.add("server", "server", toy.Site{})
		slow := s.addMany(3, "client", site(1, 1))[0]
		slow.Work = time.Minute
		s.must(s.RunUntil(time.Hour, func() bool { return strings.Contains(server.Status().WaitingFor, "round 1 waits for client0, ") }))
		s.Split(slow) // silent, like a frozen process
		s.must(s.RunFor(15 * time.Second))
		if held := server.Status().Round == 0; held != holds {
			t.Errorf("quorum %d: status is %+v", quorum, server.Status())
		}
		slow.Work = 0
		s.Heal()
		s.finish()
		s.wantWeight(3)
	}
}

func TestDeadlineThatNoClientMeetsIsReported(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"min_peers": 1, "round_timeout": "1ms"})
	server := s.add("server", "server", toy.Site{})
	s.add("a", "client", site(1, 1))
	s.must(s.RunFor(time.Minute))
	status := server.Status()
	if status.Round != 0 || !strings.Contains(status.WaitingFor, "no answer from a within the timeout of 1ms") {
		t.Errorf("status is %+v", status)
	}
	if len(server.Events) > 40 {
		t.Errorf("%d events in a minute: the tries do not slow down", len(server.Events))
	}
}

func TestBadReplyIsNamedAndLeftOut(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 2, "min_peers": 3})
	server := s.add("server", "server", toy.Site{})
	s.addMany(2, "client", site(1, 1))
	s.add("bad", "client", site(float32(math.NaN()), 1))
	s.finish()
	s.wantWeight(2)
	if !slices.ContainsFunc(server.Events, func(e engine.Event) bool { return e.Peer == "bad" && strings.Contains(e.Text, "slot aggregator") }) {
		t.Errorf("events are %+v", server.Events)
	}
}

func TestClientThatReturnsAfterTheEndGetsTheModel(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 5, "min_peers": 3})
	server := s.add("server", "server", toy.Site{})
	late := s.addMany(3, "client", site(1, 1))[0]
	s.reach(server, 2)
	late.Crash()
	s.finish()

	server.Crash()
	late.Restart()
	s.must(s.RunFor(time.Minute))
	if got := late.Status().WaitingFor; !strings.Contains(got, "none is left") {
		t.Errorf("without a server it says %q", got)
	}
	server.Restart()
	s.finish()
	s.wantWeight(5)
}

func TestHierarchicalEqualsFlatAndSurvivesAnEdge(t *testing.T) {
	s := newSwarm(t, "hierarchical", params{"rounds": 6, "min_peers": 8, "min_edges": 3, "quorum": 8})
	root := s.add("root", "root", toy.Site{})
	edges := s.addMany(3, "edge", toy.Site{})
	for i, name := range strings.Split("abcdefgh", "") {
		s.add(name, "client", site(float32(i%2*4), 1+i%2*2))
	}
	asked := map[ir.RequestID]bool{}
	s.Network.Tamper = func(_, to *sim.Node, m *ir.Message) []*ir.Message {
		if to.Name == "a" && m.Kind == ir.MessageRequest && root.Status().Round == 0 {
			asked[m.Request] = true
		}
		return []*ir.Message{m}
	}
	s.reach(root, 2)
	edges[1].Crash()
	s.finish()
	for _, n := range s.Nodes() {
		if n.Up() && math.Abs(float64(weight(n))-6*3) > 1e-5 {
			t.Errorf("%s has the weight %v, want 18", n.Name, weight(n))
		}
	}
	if len(asked) != 1 {
		t.Errorf("a client was asked %d times in one round", len(asked))
	}
}

func TestHierarchicalNodesTakeTheFinalModelFromWhoeverIsLeft(t *testing.T) {
	for _, c := range []struct{ late, source, gone string }{
		{"client0", "edge", ""},
		{"client0", "root", "edge0 edge1"},
		{"client0", "client1", "edge0 edge1 root"},
		{"edge0", "edge1", "root"},
	} {
		s := newSwarm(t, "hierarchical", params{"rounds": 5, "quorum": 1})
		root := s.add("root", "root", toy.Site{})
		s.addMany(2, "edge", toy.Site{})
		s.addMany(2, "client", site(1, 1))
		late := s.Node(c.late)
		s.reach(late, 1)
		late.Crash()
		s.finish()
		for name := range strings.FieldsSeq(c.gone) {
			s.Node(name).Crash()
		}

		var asked []string
		s.Network.Tamper = func(from, to *sim.Node, m *ir.Message) []*ir.Message {
			if from == late && m.Kind == ir.MessageRequest {
				asked = append(asked, to.Name)
			}
			return []*ir.Message{m}
		}
		late.Restart()
		s.finish()
		s.must(s.RunFor(time.Minute))
		if s.wantWeight(weight(root)); len(asked) != 1 || !strings.HasPrefix(asked[0], c.source) {
			t.Errorf("without %q, %s asked %v", c.gone, c.late, asked)
		}
	}
}

func TestSplitStepsBothPartsForEachBatch(t *testing.T) {
	s := newSwarm(t, "split", params{"rounds": 3, "local_epochs": 4})
	server := s.add("server", "server", site(1, 0))
	clients := s.addMany(2, "client", site(2, 1))
	s.finish()
	if upper, lower := toy.WeightOf(server.Saved.Slots["upper"]), toy.WeightOf(clients[0].Saved.Slots["lower"]); upper != 24 || lower != 24 {
		t.Errorf("the upper weight is %v and the lower %v, want 24 steps of 1 and 12 of 2", upper, lower)
	}
}

func TestClientSavesItsRoundButOnlyTheFinalModel(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 100, "min_peers": 1})
	s.add("server", "server", toy.Site{})
	client := s.add("a", "client", site(1, 1))
	s.reach(client, 50)
	if saved := client.Saved; saved == nil || saved.Round == 0 || saved.Slots["model"] != nil {
		t.Fatalf("in mid-run the client has saved %+v", saved)
	}
	client.Restart()
	s.finish()
	s.wantWeight(100)
}
