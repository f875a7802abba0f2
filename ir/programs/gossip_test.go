package programs_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"bbnode/ir"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func (s swarm) spread() (low, high float32) {
	var weights []float32
	for _, n := range s.Nodes() {
		if n.Up() {
			weights = append(weights, weight(n))
		}
	}
	return slices.Min(weights), slices.Max(weights)
}

func TestGossipSettlesOnOneModel(t *testing.T) {
	s := newSwarm(t, "gossip", params{"rounds": 5, "min_peers": 10})
	for i := range 10 {
		s.add(fmt.Sprint(i), "peer", site(float32(i), 1)).Work = time.Duration(1+20*i) * time.Millisecond
	}
	s.finish()
	// Alone, the nodes would end between 0 and 45.
	if low, high := s.spread(); high-low > 0.05 || low < 15 || high > 30 {
		t.Errorf("the weights lie between %v and %v", low, high)
	}
}

func TestGossipLeadsItsPeersByAtMostMaxLead(t *testing.T) {
	s := newSwarm(t, "gossip", params{"rounds": 30, "settle_rounds": 0, "max_lead": 3})
	fast, slow := s.add("fast", "peer", site(1, 1)), s.add("slow", "peer", site(1, 1))
	slow.Work = time.Second
	var lead int64
	s.must(s.RunUntil(time.Hour, func() bool {
		lead = max(lead, fast.Status().Round-slow.Status().Round)
		return fast.Status().Round == 30
	}))
	if lead != 3 {
		t.Errorf("the greatest lead was %d", lead)
	}
}

func TestGossipOutlivesAllButOneNode(t *testing.T) {
	s := newSwarm(t, "gossip", params{"min_peers": 3})
	nodes := s.addMany(3, "peer", site(1, 1))
	s.reach(nodes[2], 3)
	nodes[0].Crash()
	nodes[1].Crash()
	s.finish()
}

func TestLateJoinerCatchesUpThoughItsSourceDies(t *testing.T) {
	s := newSwarm(t, "gossip", params{"rounds": 40, "min_peers": 4})
	nodes := s.addMany(4, "peer", site(1, 1))
	s.reach(nodes[0], 20)

	late := s.add("late", "peer", site(1, 1))
	var source *sim.Node
	s.Network.Tamper = func(from, to *sim.Node, m *ir.Message) []*ir.Message {
		if to == late && m.Kind == ir.MessageReply && source == nil {
			source = from
			s.After(0, source.Crash)
			return nil
		}
		if from == late && m.Kind == ir.MessageSend && toy.WeightOf(m.Fills[0].Value) < 15 {
			t.Errorf("the joiner sent the weight %v", toy.WeightOf(m.Fills[0].Value))
		}
		return []*ir.Message{m}
	}
	s.finish()
	if source == nil || late.Rounds[0].Round < 19 {
		t.Errorf("the joiner's first round is %d", late.Rounds[0].Round)
	}
}

func TestNodeKeepsItsModelIfItsSourceRestartsUntrained(t *testing.T) {
	s := newSwarm(t, "gossip", params{"rounds": 40})
	behind, source := s.add("behind", "peer", site(1, 1)), s.add("source", "peer", site(1, 1))
	source.Work = time.Second
	s.reach(behind, 10)
	behind.Crash()
	s.reach(source, 20)

	restarted := false
	s.Network.Tamper = func(from, _ *sim.Node, m *ir.Message) []*ir.Message {
		if from == behind && m.Kind == ir.MessageRequest && !restarted {
			restarted, source.Saved = true, nil
			s.After(0, source.Restart)
			return nil
		}
		return []*ir.Message{m}
	}
	behind.Restart()
	s.must(s.RunUntil(time.Hour, func() bool { return behind.Saved.Round > 12 }))
	if !restarted || weight(behind) < 9 {
		t.Errorf("the weight after round %d is %v; the source restarted: %v", behind.Saved.Round, weight(behind), restarted)
	}
}

func TestNodeThatIsBehindAtTheEndPullsTheFinalModel(t *testing.T) {
	s := newSwarm(t, "gossip", params{"rounds": 10, "min_peers": 3})
	nodes := s.addMany(3, "peer", site(1, 1))
	s.reach(nodes[0], 4)
	nodes[0].Crash()
	s.finish()
	nodes[0].Restart()
	s.finish()
	if got := weight(nodes[0]); got != weight(nodes[1]) && got != weight(nodes[2]) {
		t.Errorf("the weights are %v, %v and %v", got, weight(nodes[1]), weight(nodes[2]))
	}
}
