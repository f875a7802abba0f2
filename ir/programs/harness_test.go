package programs_test

import (
	"fmt"
	"testing"
	"time"

	"bbnode/ir/programs"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

type params = map[string]any

// swarm is a stock program on the simulator, with toy models and data.
type swarm struct {
	*sim.Swarm
	t   testing.TB
	job *toy.Job
}

func compile(t testing.TB, program string, given params) *toy.Job {
	t.Helper()
	recorded, err := programs.Build(program)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range given {
		if n, ok := value.(int); ok {
			given[name] = int64(n)
		}
	}
	job, err := toy.Compile(recorded, given)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func newSwarm(t testing.TB, program string, given params) swarm {
	t.Helper()
	job := compile(t, program, given)
	return swarm{sim.New(job.Compiled, 1), t, job}
}

func site(stride float32, examples int) toy.Site {
	return toy.Site{Model: toy.Model{Stride: stride}, Data: toy.Data{Examples: examples}}
}

func (s swarm) add(name, class string, site toy.Site) *sim.Node {
	return s.Add(name, class, s.job.Opener(class, site))
}

func (s swarm) addMany(count int, class string, site toy.Site) (nodes []*sim.Node) {
	for i := range count {
		nodes = append(nodes, s.add(fmt.Sprint(class, i), class, site))
	}
	return nodes
}

func (s swarm) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s swarm) finish() { s.t.Helper(); s.must(s.Finish(time.Hour)) }

func (s swarm) reach(n *sim.Node, round int64) {
	s.t.Helper()
	s.must(s.RunUntil(time.Hour, func() bool { return n.Status().Round >= round }))
}

func weight(n *sim.Node) float32 { return toy.WeightOf(n.Saved.Slots["model"]) }

func (s swarm) wantWeight(want float32) {
	s.t.Helper()
	for _, n := range s.Nodes() {
		if n.Up() && weight(n) != want {
			s.t.Errorf("%s saved the weight %v, want %v", n.Name, weight(n), want)
		}
	}
}
