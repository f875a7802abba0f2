package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/engine"
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

var (
	ops     dsl.Backend
	leftOut dsl.Value
	workers = dsl.PeerSelector{Name: "workers", Class: "worker"}
)

// stage is a program on the simulator, with one node of each class that is named for it.
type stage struct {
	*sim.Swarm
	t   *testing.T
	job *toy.Job
}

func newStage(t *testing.T, seed uint64, m dsl.Module) stage {
	t.Helper()
	s := stage{t: t}
	program, err := dsl.Build(m)
	s.must(err)
	s.job, err = toy.Compile(program, nil)
	s.must(err)
	s.Swarm = sim.New(s.job.Compiled, seed)
	for _, p := range s.job.Partitions {
		s.Add(p.Class, p.Class, s.job.Opener(p.Class, toy.Site{}))
	}
	return s
}

// play runs a body for a minute.
func play(t *testing.T, body func(*dsl.Graph)) stage {
	t.Helper()
	s := newStage(t, 1, dsl.Func("main", body))
	s.pass(time.Minute)
	return s
}

func (s stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s stage) pass(d time.Duration) { s.t.Helper(); s.must(s.RunFor(d)) }

// feed gives a number to each of these ports of the node "peer" in turn: the first 1, the next 2.
func (s stage) feed(ports ...string) {
	s.t.Helper()
	for i, port := range ports {
		_, err := s.Node("peer").Invoke(time.Minute, port, map[string]ir.Value{"n": tensor.Scalar(int64(i + 1))})
		s.must(err)
		s.pass(time.Second)
	}
}

// numberPort is a port of the class "peer" for feed.
func numberPort(g *dsl.Graph, name string) dsl.Value {
	return g.Port("peer", name, dsl.Field{Name: "n", Type: ir.ScalarType(tensor.I64)})[0]
}

// emitted is a node's events. Numbers are cut to whole ones, which hides the simulator's small delays.
func (s stage) emitted(node string) (lines []string) {
	for _, event := range s.Node(node).Events {
		line := event.Text
		if t, ok := event.Value.(*tensor.Tensor); ok {
			line += " " + strings.Trim(fmt.Sprint(tensor.As[int64](t)), "[]")
		} else if id, ok := event.Value.(ir.PeerID); ok {
			line += " " + string(id)
		}
		if event.Kind != engine.EventProgram {
			line = event.Kind + ": " + line
		}
		lines = append(lines, line)
	}
	return lines
}

func (s stage) wantEmitted(node string, want ...string) {
	s.t.Helper()
	if got := s.emitted(node); !slices.Equal(got, want) {
		s.t.Errorf("%s emitted %q, want %q", node, got, want)
	}
}

// at fires on the class "peer" so many seconds after its start.
func at(g *dsl.Graph, seconds float64) dsl.Value { return g.After(g.Start("peer"), g.Float(seconds)) }

func emitClock(g *dsl.Graph, text string, trigger dsl.Value) {
	g.On(trigger, func() { g.Emit(text, g.Clock()) })
}
