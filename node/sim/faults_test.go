package sim_test

import (
	"flag"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/programs"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

var (
	seeds  = flag.Int("seeds", 300, "how many seeds TestFaults runs")
	replay = flag.Int("replay", -1, "the one seed that TestFaults runs, printing its transcript")
	crowd  = flag.Int("nodes", 100, "the nodes of TestGossipInACrowd")
)

const rounds = 12

// scenario is a stock program with its nodes. Every step adds 1 to the toy weight.
type scenario struct {
	program string
	params  map[string]any
	classes []string
	// slot holds the result, which is exact unless the program is gossip.
	slot string
}

var scenarios = []scenario{
	{"fedavg", map[string]any{"min_peers": int64(4)}, []string{"server", "client", "client", "client", "client"}, "model"},
	{"fedavg", map[string]any{"sample": int64(2), "eval_every": int64(0)}, []string{"server", "client", "client", "client"}, "model"},
	{"gossip", map[string]any{"min_peers": int64(5)}, slices.Repeat([]string{"peer"}, 5), "model"},
	{"hierarchical", map[string]any{"min_peers": int64(4), "min_edges": int64(2)}, []string{"root", "edge", "edge", "client", "client", "client", "client"}, "model"},
	{"split", map[string]any{"min_peers": int64(3)}, []string{"server", "client", "client", "client"}, "lower"},
}

func compile(t testing.TB, program string, params map[string]any) *toy.Job {
	t.Helper()
	recorded, err := programs.Build(program)
	if err != nil {
		t.Fatal(err)
	}
	job, err := toy.Compile(recorded, params)
	if err != nil {
		t.Fatal(err)
	}
	return job
}

// auditor checks that no reply counts twice, or in a round other than the one that it was made for:
// in round r+1, each is the weight r plus one step.
type auditor struct {
	role.Aggregator
	complain func(format string, args ...any)
	counted  []ir.PeerID
}

func (a *auditor) Contribute(c *role.Call, value, metadata ir.Value) error {
	if slices.Contains(a.counted, c.Sender) {
		a.complain("%s counts %s twice in round %d", c.Self, c.Sender, c.Round+1)
	}
	if got := toy.WeightOf(value); got != float32(c.Round+1) {
		a.complain("%s counts the weight %v of %s in round %d", c.Self, got, c.Sender, c.Round+1)
	}
	a.counted = append(a.counted, c.Sender)
	return a.Aggregator.Contribute(c, value, metadata)
}

func (a *auditor) Aggregate(c *role.Call, base ir.Value) (ir.Value, ir.Value, error) {
	if len(a.counted) == 0 {
		a.complain("%s counts an empty round", c.Self)
	}
	a.counted = nil
	return a.Aggregator.Aggregate(c, base)
}

func (a *auditor) Discard(c *role.Call) {
	a.counted = nil
	a.Aggregator.Discard(c)
}

func (sc scenario) run(job *toy.Job, seed uint64, transcript *strings.Builder) (faults []string) {
	complain := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	defer func() {
		if cause := recover(); cause != nil { // so that it too is reported with its seed
			complain("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	site := toy.Site{Model: toy.Model{Stride: 1}, Data: toy.Data{Examples: 1, TestExamples: 1}}
	site.Wrap = func(_ string, instance role.Instance) role.Instance {
		if aggregator, ok := instance.(role.Aggregator); ok && sc.program != "gossip" {
			return &auditor{Aggregator: aggregator, complain: complain}
		}
		return instance
	}
	s := sim.New(job.Compiled, seed)
	s.Transcript = transcript
	for i, class := range sc.classes {
		s.Add(fmt.Sprint(class, i), class, job.Opener(class, site)).Work = 300 * time.Millisecond
	}
	for _, phase := range []func(time.Duration) error{s.Torment, func(time.Duration) error { return s.Finish(time.Hour) }, s.RunFor} {
		if err := phase(time.Minute); err != nil {
			return append(faults, err.Error())
		}
	}

	for _, n := range s.Nodes() {
		weight := toy.WeightOf(n.Saved.Slots[sc.slot])
		// Gossip mixes models that are a round or two apart, but never lets an untrained one in.
		if exact := sc.program != "gossip"; exact && weight != rounds || math.Abs(float64(weight)-rounds) > rounds/2 {
			complain("%s ends with the weight %v", n.Name, weight)
		}
		if n.Unconsumed() > 0 {
			complain("%s still holds %d messages", n.Name, n.Unconsumed())
		}
	}
	return faults
}

func compileScenarios(t *testing.T) (jobs []*toy.Job) {
	for _, sc := range scenarios {
		sc.params["rounds"], sc.params["round_timeout"] = int64(rounds), "20s"
		jobs = append(jobs, compile(t, sc.program, sc.params))
	}
	return jobs
}

func TestFaults(t *testing.T) {
	jobs := compileScenarios(t)
	first, end := 0, *seeds
	if *replay >= 0 {
		first, end = *replay, *replay+1
	}
	for seed := first; seed < end; seed++ {
		var transcript strings.Builder
		i := seed % len(scenarios)
		faults := scenarios[i].run(jobs[i], uint64(seed), &transcript)
		if *replay >= 0 {
			fmt.Fprint(os.Stdout, transcript.String())
		}
		if faults != nil {
			t.Errorf("%s: %s\nreplay it with: go test ./node/sim -run TestFaults -replay %d", scenarios[i].program, strings.Join(faults, "\n"), seed)
		}
	}
}

func TestASeedReplaysItsRun(t *testing.T) {
	for i, job := range compileScenarios(t) {
		var first, again, other strings.Builder
		scenarios[i].run(job, 7, &first)
		scenarios[i].run(job, 7, &again)
		scenarios[i].run(job, 8, &other)
		if first.String() != again.String() || first.String() == other.String() {
			t.Errorf("%s: the transcript does not follow from the seed", scenarios[i].program)
		}
	}
}

func TestGossipInACrowd(t *testing.T) {
	job := compile(t, "gossip", map[string]any{"rounds": int64(5), "min_peers": int64(*crowd)})
	s := sim.New(job.Compiled, 1)
	s.Network.Delay = 20 * time.Millisecond
	for i := range *crowd {
		s.Add(fmt.Sprint(i), "peer", job.Opener("peer", toy.Site{Model: toy.Model{Stride: float32(i % 2)}, Data: toy.Data{Examples: 1}}))
	}
	if err := s.Finish(time.Hour); err != nil {
		t.Fatal(err)
	}
	var weights []float32
	for _, n := range s.Nodes() {
		weights = append(weights, toy.WeightOf(n.Saved.Slots["model"]))
	}
	// Alone, half of the nodes would end at 0 and half at 5.
	low, high := slices.Min(weights), slices.Max(weights)
	t.Logf("%d nodes end between %v and %v", *crowd, low, high)
	if high-low > 0.05 || low < 2 || high > 3 {
		t.Fail()
	}
}
