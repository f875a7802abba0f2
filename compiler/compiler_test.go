package compiler_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"bbnode/compiler"
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/programs"
	"bbnode/ir/tensor"
)

// exchange has two Sends that arrive together, one that nobody consumes, and one back.
func exchange(g *dsl.Graph) {
	g.On(g.Start("server"), func() {
		to := clients.CurrentView(g)
		number := g.NetOut("number", to, g.Int(7))
		signal := g.NetOut("signal", to, g.Clock())
		g.NetOut("unheard", to, g.Int(0))
		back := g.NetOut("back", number.Sender, g.Gate(number.Data[0], signal.Data[0]))
		g.Answer("echo", back.Data[0])
	})
}

func TestCompiledText(t *testing.T) {
	program := record(t, exchange)
	job := compile(t, program)
	var dump strings.Builder
	job.Options.DumpAfter, job.Options.Dump = "synthesize-receives", &dump
	must(compiler.Compile(program, job.Options))
	text := "# after synthesize-receives\n" + dump.String() + "\n# compiled\n" + job.String() + "\n# dot\n" + compiler.Dot(job.Compiled)
	golden(t, "exchange.txt", regexp.MustCompile(`\.go:\d+`).ReplaceAllString(text, ".go"))
}

func TestBothEndsAreStamped(t *testing.T) {
	job := compile(t, record(t, exchange))
	ends := map[string]*ir.Node{}
	for _, p := range job.Partitions {
		for _, n := range p.Graph.Nodes {
			if n.Domain == ir.DomainWire {
				ends[n.Name] = n
				if n.Meta[ir.MetaHomeClass] != p.Class {
					t.Errorf("%s is on %s, but is stamped %q", n.Name, p.Class, n.Meta[ir.MetaHomeClass])
				}
			}
		}
	}
	got := map[string]string{}
	for _, recv := range ends {
		if send := ends[recv.Meta[ir.MetaFromSend]]; send != nil {
			stamp := func(n *ir.Node) string { return n.Meta[ir.MetaTransport] + " in group " + n.Meta[ir.MetaGroup] }
			got[ir.Attr(send, "name", "")] = stamp(send) + ", " + stamp(recv)
		}
	}
	for name, want := range map[string]string{
		"number": "data in group 0, data in group 0", "signal": "trigger_only in group 0, trigger_only in group 0",
		"back": "data in group 1, data in group 1", "unheard": "",
	} {
		if got[name] != want {
			t.Errorf("the ends of %s have %q, want %q", name, got[name], want)
		}
	}
}

func TestStockProgramsSurviveTheirFiles(t *testing.T) {
	for _, name := range programs.Names() {
		program := must(programs.Build(name))
		file := must(ir.Encode(program))
		want := compile(t, program).String()
		if again := must(ir.Encode(program)); string(again) != string(file) {
			t.Errorf("%s: compiling changed the program", name)
		}
		if got := compile(t, must(ir.Decode(file, nil))).String(); got != want {
			t.Errorf("%s compiles from its file to\n%s\nwant\n%s", name, got, want)
		}
	}
}

func TestEdgesAreNamedByWhatTheyCarry(t *testing.T) {
	program := record(t, func(g *dsl.Graph) {
		asked := g.Port("server", "ask", dsl.Field{Name: "n", Type: ir.ScalarType(tensor.I64)})[0]
		g.On(asked, func() {
			cell.Hold(g, g.Bundle(asked, model.Params(g)))
			kept := g.Unbundle(cell.Held(g), 2)
			doubled := g.Call(double, dsl.With("value", asked)).Output("doubled")
			to := clients.CurrentView(g)
			there := g.Send(to, codec.Encode(g, kept[1]), cell.Held(g), cpu.Sub(g, g.Int(1), kept[0]), doubled, g.Int(1))
			back := g.Send(there.Sender, append(there.Data, there.Sender)...)
			g.Emit("back", g.Bundle(back.Data...))
		})
	})
	var got []string
	for _, edge := range compile(t, program).Edges {
		name, _, _ := strings.Cut(edge.Name, " (")
		got = append(got, name)
	}
	names := []string{"model.params", "cell latest", "made from ask.n", "doubled", "a constant"}
	if want := slices.Concat(names, names, []string{"sender"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryPassCanBeDumped(t *testing.T) {
	program := record(t, exchange)
	options := compile(t, program).Options
	for _, pass := range compiler.Passes() {
		var dump strings.Builder
		options.DumpAfter, options.Dump = pass, &dump
		if must(compiler.Compile(program, options)); !strings.Contains(dump.String(), "wire.Send") {
			t.Errorf("after %s the dump is %q", pass, dump.String())
		}
	}
}

func TestPermissiveModeKeepsAnOpenType(t *testing.T) {
	program := record(t, func(g *dsl.Graph) { g.Output("echo", g.Input("value")) })
	compiled := must(compiler.Compile(program, compiler.Options{Permissive: true}))
	if field := compiled.Partitions[0].Ports[0].Fields[0]; field.Type.Kind != ir.KindAny {
		t.Errorf("the port takes %v, want any", field.Type)
	}
}
