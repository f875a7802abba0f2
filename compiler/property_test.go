package compiler_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/compiler"
	"bbnode/engine"
	"bbnode/engine/eval"
	backend "bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/programs"
	"bbnode/ir/tensor"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

// emitted has each value that was given under a name.
type emitted map[string][]string

func (e emitted) add(name string, v ir.Value) {
	e[name] = append(e[name], fmt.Sprint(tensor.Data[float32](v.(*tensor.Tensor))))
}

// whole evaluates a program as one graph on one machine: a wait or a wire passes its values on.
type whole struct {
	input   ir.Value
	cells   map[string]ir.Value
	emitted emitted
}

func (w whole) bind(n *ir.Node) (eval.Kernel, error) {
	if n.Domain == "" {
		return backend.Bind(n)
	}
	return func(c *eval.Call) error {
		for i := range c.Out {
			c.Out[i] = ir.Trigger{}
		}
		if sender, sends := catalog.SenderOf(n); sends {
			copy(c.Out[sender.FirstReceived+catalog.RecvData:], c.In[sender.FirstValue:])
		}
		switch n.Op {
		case "HostInput":
			c.Out[0] = w.input
		case "Gate", "Barrier":
			copy(c.Out, c.In)
		case "Any":
			if c.Out[0] = c.In[0]; c.In[0] == nil {
				c.Out[0] = c.In[1]
			}
		case "When":
			c.Out[tensor.As[uint8](c.Tensor(0))[0]] = nil
		case "Collect":
			c.Out[0] = c.Tensor(0).Reshape(1, 2)
		case "Hold":
			w.cells[catalog.KeptBy(n)] = c.In[0]
		case "Held":
			c.Out[0] = w.cells[catalog.KeptBy(n)]
		case "Emit":
			w.emitted.add(ir.Attr(n, "text", ""), c.In[0])
		}
		return nil
	}, nil
}

func evaluateWhole(t *testing.T, program *ir.Model, input ir.Value) emitted {
	w := whole{input, map[string]ir.Value{}, emitted{}}
	plan := must(eval.Compile(must(compiler.Inline(program)), w.bind))
	must(plan.Run(t.Context(), eval.Options{}, nil))
	return w.emitted
}

func evaluateSplit(t *testing.T, program *ir.Model, input ir.Value, seed uint64) emitted {
	job := compile(t, must(ir.Decode(must(ir.Encode(program)), nil)))
	swarm := sim.New(job.Compiled, seed)
	swarm.Network = sim.Network{Delay: 100 * time.Millisecond, Duplication: 0.2}
	for _, class := range randomClasses {
		swarm.Add(class, class, job.Opener(class, toy.Site{}))
	}
	if err := swarm.RunFor(5 * time.Second); err != nil {
		t.Fatal(err)
	}
	must(swarm.Node("a").Invoke(time.Minute, "go", map[string]ir.Value{"x": input}))
	if err := swarm.RunFor(time.Minute); err != nil {
		t.Fatal(err)
	}
	got := emitted{}
	for _, node := range swarm.Nodes() {
		for _, event := range node.Events {
			if event.Kind != engine.EventProgram {
				t.Fatalf("%s reports %s: %s", node.Name, event.Kind, event.Text)
			}
			got.add(event.Text, event.Value)
		}
	}
	return got
}

func TestPartitionsGiveWhatTheWholeGraphGives(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			program, input := record(t, randomProgram(seed)), tensor.Vector[float32](0.75, -0.5)
			want, got := evaluateWhole(t, program, input), evaluateSplit(t, program, input, seed)
			if len(want) == 0 || !maps.EqualFunc(got, want, slices.Equal) {
				t.Errorf("the swarm gives\n%v\nbut the whole graph gives\n%v", got, want)
			}
		})
	}
}

// fingerprint covers the files and the compiled forms of the stock programs and some random ones.
func fingerprint(t *testing.T) string {
	var all []*ir.Model
	for _, name := range programs.Names() {
		all = append(all, must(programs.Build(name)))
	}
	for seed := range uint64(20) {
		all = append(all, record(t, randomProgram(seed)))
	}
	hash := sha256.New()
	for _, program := range all {
		hash.Write(must(ir.Encode(program)))
		compiled := compile(t, program).Compiled
		fmt.Fprintln(hash, compiled, compiled.EdgeHash(), compiler.Dot(compiled))
		for _, p := range compiled.Partitions {
			for n := range p.Graph.AllNodes() {
				fmt.Fprintln(hash, n.Name, n, n.Meta)
			}
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestCompilingRepeats(t *testing.T) {
	const child = "BBTEST_PRINT_FINGERPRINT"
	want := fingerprint(t)
	if os.Getenv(child) != "" {
		fmt.Println(want)
		return
	}
	if got := fingerprint(t); got != want {
		t.Errorf("compiling again gives %s, not %s", got, want)
	}
	other := exec.Command(must(os.Executable()), "-test.run=^TestCompilingRepeats$")
	other.Env, other.Dir = append(os.Environ(), child+"=1"), t.TempDir()
	if out := must(other.Output()); !strings.HasPrefix(string(out), want) {
		t.Errorf("another process gives %s, not %s", out, want)
	}
}
