package programs_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"bbnode/engine"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

func withModel(wrap func(role.Model) role.Model) toy.Site {
	s := site(1, 1)
	s.Wrap = func(_ string, instance role.Instance) role.Instance {
		if model, ok := instance.(role.Model); ok {
			return wrap(model)
		}
		return instance
	}
	return s
}

var errNaN = role.Fault(errors.New("the loss is NaN"))

type diverging struct{ role.Model }

func (diverging) Step(*role.Call, ir.Params) error { return errNaN }

func TestOwnFaultFailsTheNodeAndFreesTheRound(t *testing.T) {
	s := newSwarm(t, "fedavg", params{"rounds": 1, "min_peers": 3})
	server := s.add("server", "server", toy.Site{})
	s.addMany(2, "client", site(1, 1))
	n := s.add("faulty", "client", withModel(func(m role.Model) role.Model { return diverging{m} }))
	s.must(s.RunUntil(time.Second, func() bool { return server.Status().Round == 1 }))
	if got := n.Status(); got.State != engine.Failed || !strings.Contains(got.Err.Error(), "Step on slot model in fedavg/train") {
		t.Errorf("status is %+v", got)
	}
}

func wantFailed(t *testing.T, n *sim.Node) {
	t.Helper()
	if got := n.Status(); got.State != engine.Failed || !errors.Is(got.Err, errNaN) {
		t.Errorf("%s has the status %+v", n.Name, got)
	}
}

func TestWhenAllDivergeEveryNodeGivesTheCause(t *testing.T) {
	for program, classes := range map[string][]string{"fedavg": {"server"}, "hierarchical": {"root", "edge"}, "gossip": nil} {
		s, trainer := newSwarm(t, program, params{"min_peers": 2}), "client"
		if program == "gossip" {
			trainer = "peer"
		}
		for _, class := range classes {
			s.add(class, class, toy.Site{})
		}
		trainers := s.addMany(2, trainer, withModel(func(m role.Model) role.Model { return diverging{m} }))
		s.must(s.RunFor(time.Minute))
		if classes == nil {
			wantFailed(t, trainers[0])
			wantFailed(t, trainers[1])
		} else if got := s.Node(classes[0]).Status(); got.State != engine.Waiting || !strings.Contains(got.WaitingFor, errNaN.Error()) {
			t.Errorf("%s: the status is %+v", program, got)
		}
	}
}

// touchy diverges on an output that is not 0.
type touchy struct{ role.Model }

func (m touchy) ComputeLoss(c *role.Call, output, target *tensor.Tensor) (float64, *tensor.Tensor, error) {
	if tensor.Data[float32](output)[0] != 0 {
		return 0, nil, errNaN
	}
	return m.Model.ComputeLoss(c, output, target)
}

func TestSplitServerFailsOnlyIfItDivergesOnMostClients(t *testing.T) {
	run := func(good, bad int) *sim.Node {
		s := newSwarm(t, "split", params{"min_peers": good + bad, "quorum": good + bad})
		server := s.add("server", "server", withModel(func(m role.Model) role.Model { return touchy{m} }))
		s.addMany(good, "client", site(1, 1))
		for _, name := range []string{"x", "y"}[:bad] {
			s.add(name, "client", toy.Site{Data: toy.Data{Examples: 1, Value: 1}})
		}
		s.must(s.RunUntil(time.Hour, func() bool {
			status := server.Status()
			return status.Err != nil || strings.Contains(status.WaitingFor, "try 20")
		}))
		return server
	}
	wantFailed(t, run(0, 1))
	wantFailed(t, run(1, 2))
	if got := run(1, 1).Status(); got.Err != nil || !strings.Contains(got.WaitingFor, "x could not answer") || !strings.Contains(got.WaitingFor, errNaN.Error()) {
		t.Errorf("with one bad client of two, the status is %+v", got)
	}
}
