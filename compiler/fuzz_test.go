package compiler_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"bbnode/engine"
	backend "bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/dsl"
	"bbnode/ir/programs"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

// everyControlOp is small, so that most changes to it fall on an op that the compiler or the
// scheduler treats in its own way.
func everyControlOp(g *dsl.Graph) {
	one, seconds := g.Int(1), g.Float(0.1)
	round := g.Rounds("server", one)
	loop := g.Repeat(clients.Await(g, round.Begun, one), one)
	peers := clients.Sample(g, loop.State)
	ask := g.Request(peers, one, seconds, loop.Index)
	g.EnterRound(ask.Data[0])
	g.LeaveRound(ask.Data[0])
	stacked, owners := g.Collect(ask.Reply(ask.Data[0]).Data[0], one)
	sent := g.Send(g.Pick(ask.Answered, g.Int(0)), g.Bundle(stacked, owners))
	g.Emit("failed", sent.Failed)
	cell.Hold(g, g.Unbundle(sent.Data[0], 2)[0])
	g.On(g.Interval(g.Start("client"), seconds), func() { g.Answer("held", cell.Held(g)) })
	again, enough := g.When(cpu.Less(g, loop.Index, one))
	loop.Next(g.Barrier(g.Then(again), g.After(again, seconds))[0], one)
	loop.Break(g.Any(clients.AwaitRound(g, enough, peers, one, seconds), g.Save(enough)), one)
	g.MeanMetric("sum", cpu.Loop(g, one, []dsl.Value{loop.Result}, func(turn dsl.Value, carried []dsl.Value) []dsl.Value {
		return cpu.If(g, cpu.Less(g, turn, one), branch(turn), branch(carried[0]))
	})[0], g.Gate(one, loop.Done))
	round.End(loop.Done)
	round.Retry(ask.Missed)
	g.Done(g.Gate(g.Port("server", "stop")[0], round.Finished))
}

func seedFiles(t testing.TB) (files [][]byte) {
	files = append(files, must(ir.Encode(record(t, everyControlOp))))
	for _, name := range programs.Names() {
		files = append(files, must(ir.Encode(must(programs.Build(name)))))
	}
	for seed := range uint64(3) {
		files = append(files, must(ir.Encode(record(t, randomProgram(seed)))))
	}
	return files
}

// install takes a file as far as a daemon would before it starts, and is nil if the file is refused.
func install(file []byte) *toy.Job {
	program, err := ir.Decode(file, nil)
	if err != nil {
		return nil
	}
	job, err := toy.Compile(program, nil)
	if err != nil {
		return nil
	}
	for _, p := range job.Partitions {
		slots := must(job.Opener(p.Class, toy.Site{})())
		if _, err := engine.New(engine.Config{Program: job.Compiled, Class: p.Class, Slots: slots, Backend: backend.Bind}); err != nil {
			return nil
		}
	}
	return job
}

func FuzzProgramFile(f *testing.F) {
	for _, file := range seedFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(_ *testing.T, file []byte) { install(file) })
}

func TestChangedBytesNeverPanic(t *testing.T) {
	const tries = 2000
	r, whole, refused := rand.New(rand.NewPCG(1, 3)), seedFiles(t)[0], 0
	for range tries {
		file := slices.Clone(whole)
		if file[r.IntN(len(file))] ^= 1 << r.IntN(8); install(file) == nil {
			refused++
		}
	}
	if refused == 0 || refused == tries {
		t.Errorf("%d of %d files are refused, so the changes do not reach every stage", refused, tries)
	}
}

func TestSeedFilesAreAccepted(t *testing.T) {
	for i, file := range seedFiles(t) {
		if install(file) == nil {
			t.Errorf("file %d is refused, so changes to it test little", i)
		}
	}
}

// mutate changes one op in a way that a file's checks may well let through, which changed bytes
// seldom do.
func mutate(r *rand.Rand, program *ir.Model) {
	f := program.Functions[r.IntN(len(program.Functions))]
	nodes := slices.Collect(f.AllNodes())
	i := r.IntN(len(nodes))
	n, earlier := nodes[i], nodes[r.IntN(i+1)]
	value := ""
	if len(earlier.Outputs) > 0 && earlier != n {
		value = earlier.Outputs[r.IntN(len(earlier.Outputs))]
	}
	switch kind := r.IntN(12); {
	case kind < 3 && len(n.Inputs) > 0:
		n.Inputs[r.IntN(len(n.Inputs))] = value
	case kind == 3:
		n.Inputs = append(n.Inputs, value)[:r.IntN(len(n.Inputs)+2)]
	case kind == 4:
		n.Outputs = append(n.Outputs, "added")[:r.IntN(len(n.Outputs)+2)]
	case kind == 5 && len(n.Outputs) > 0:
		n.Outputs[r.IntN(len(n.Outputs))] = ""
	case kind == 6:
		op := catalog.All()[r.IntN(len(catalog.All()))]
		n.Domain, n.Op = op.Domain, op.Name
	case kind == 7:
		n.Meta = maps.Clone(earlier.Meta)
	case kind == 8 && earlier.Subgraphs() == nil:
		n.Attrs = maps.Clone(earlier.Attrs)
	case kind == 9 && earlier.Subgraphs() == nil:
		n.Domain, n.Op, n.Attrs, n.Meta = earlier.Domain, earlier.Op, earlier.Attrs, earlier.Meta
	case kind == 10:
		n.After = nil
	default:
		n.After = append(n.After, value)
	}
}

// hasEndlessLoop reports a Loop without a count of turns, which the simulator could not interrupt.
func hasEndlessLoop(program *ir.Model) bool {
	for _, f := range program.Functions {
		for n := range f.AllNodes() {
			if n.Op == "Loop" && (len(n.Inputs) == 0 || n.Inputs[0] == "") {
				return true
			}
		}
	}
	return false
}

// FuzzMutatedProgram also runs what is accepted. The swarm may then fail or stall, but not panic.
func FuzzMutatedProgram(f *testing.F) {
	files := seedFiles(f)
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(_ *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 2))
		program := must(ir.Decode(files[r.IntN(2)*r.IntN(len(files))], nil))
		for range 1 + r.IntN(2) {
			mutate(r, program)
		}
		file, err := ir.Encode(program)
		if err != nil {
			return
		}
		if job := install(file); job != nil && !hasEndlessLoop(program) {
			swarm := sim.New(job.Compiled, seed)
			for _, p := range job.Partitions {
				for _, name := range []string{"1", "2"} {
					swarm.Add(p.Class+name, p.Class, job.Opener(p.Class, toy.Site{Data: toy.Data{Examples: 1, TestExamples: 1}}))
				}
			}
			_ = swarm.RunFor(2 * time.Second)
		}
	})
}
