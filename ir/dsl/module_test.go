package dsl_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bbnode/ir"
	"bbnode/ir/dsl"
)

// greeter emits its name in its body, and in its bootstrap if it has something to prepare.
type greeter struct {
	name     string
	prepares bool
	// children are called by the body; the bootstraps of those in ordered by the bootstrap.
	children, ordered []greeter
}

func (m greeter) Name() string { return m.name }

func (m greeter) Body(g *dsl.Graph) {
	g.Emit(m.name, dsl.Value{})
	for _, child := range m.children {
		g.Call(child)
	}
}

func (m greeter) Bootstrap(g *dsl.Graph) {
	if m.prepares {
		g.Emit(m.name, dsl.Value{})
	}
	for _, child := range m.ordered {
		g.CallBootstrap(child)
	}
}

func build(t *testing.T, m dsl.Module) *ir.Model {
	t.Helper()
	program, err := dsl.Build(m)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFunctionsComeOncePerNameWithTheirPhases(t *testing.T) {
	leaf := greeter{name: "leaf"}
	middle := greeter{name: "middle", children: []greeter{leaf}}
	var got []string
	for _, f := range build(t, greeter{name: "root", prepares: true, children: []greeter{middle, leaf, middle}}).Functions {
		got = append(got, f.Name+" "+f.Meta[ir.MetaPhase])
	}
	wantList(t, got, "root body", "middle body", "leaf body", "root__bootstrap bootstrap")
}

// prepared is what the bootstrap of a program emits, in order.
func prepared(program *ir.Model, function string) (texts []string) {
	for _, f := range program.Functions {
		if f.Name != function {
			continue
		}
		for _, n := range f.Nodes {
			if n.Domain == ir.DomainModule {
				texts = append(texts, prepared(program, n.Op)...)
			} else if n.Op == "Emit" {
				texts = append(texts, ir.Attr(n, "text", ""))
			}
		}
	}
	return texts
}

func TestEveryChildsBootstrapRunsOnce(t *testing.T) {
	leaf := greeter{name: "leaf", prepares: true}
	middle := greeter{name: "middle", prepares: true, children: []greeter{leaf}}
	root := greeter{name: "root", prepares: true, children: []greeter{middle, leaf}}
	wantList(t, prepared(build(t, root), "root__bootstrap"), "leaf", "middle", "root")

	root.ordered = []greeter{leaf}
	wantList(t, prepared(build(t, root), "root__bootstrap"), "middle", "root", "leaf")

	plain := dsl.Func("plain", func(g *dsl.Graph) { g.Call(middle) })
	wantList(t, prepared(build(t, plain), "plain__bootstrap"), "leaf", "middle")
}

func TestOnHoldsBackOnlyWhatDoesNotFollowAlready(t *testing.T) {
	var got []string
	for _, n := range build(t, dsl.Func("main", func(g *dsl.Graph) {
		outside := g.Clock()
		g.On(g.Start("peer"), func() {
			g.Int(1)
			inside := g.Then(outside)
			g.On(inside, func() { g.Self() })
			g.On(outside, func() { g.Self() })
			g.Emit("", inside)
		})
	})).Functions[0].Nodes {
		got = append(got, strings.TrimSpace(n.Op+" "+strings.Join(n.After, " ")))
	}
	wantList(t, got, "Clock", "Start", "Constant", "Then v2", "Self v4", "Self v1 v2", "Emit")
}

func TestSignatureHasEachSlotAfterThoseItNeeds(t *testing.T) {
	rate := ir.Parameter{Name: "rate", Kind: ir.ParameterFloat, Default: 0.5}
	program := build(t, dsl.Func("main", func(g *dsl.Graph) {
		x, _ := dsl.DataSource{Name: "data", Input: "student"}.NextBatch(g)
		dsl.Model{Name: "teacher"}.Infer(g, x)
		dsl.Model{Name: "student"}.Forward(g, x)
		g.Bundle(g.Param(rate), g.Param(rate))
	}))
	signature, err := ir.SignatureOf(program)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, slot := range signature.Slots {
		got = append(got, slot.Name)
	}
	for _, parameter := range signature.Parameters {
		got = append(got, parameter.Name)
	}
	wantList(t, got, "student", "data", "teacher", "rate")

	infer := program.Functions[0].Nodes[1]
	file, _, _ := strings.Cut(infer.Meta[ir.MetaPosition], ":")
	wantList(t, []string{infer.Domain, infer.Meta[ir.MetaSlot], infer.Meta[ir.MetaTrait], file},
		"ai.bytesandbrains.role.model", "teacher", "ModelRuntime", "module_test.go")
}

// The compiler's tests pin the text of each mistake.
func TestWriteFileReportsEveryMistakeAndWritesNothing(t *testing.T) {
	dir := t.TempDir()
	err := dsl.WriteFile(filepath.Join(dir, "wrong.onnx"), dsl.Func("main", func(g *dsl.Graph) {
		g.Output("result", dsl.Value{})
		dsl.Model{}.Step(g)
	}))
	if err == nil || strings.Count(err.Error(), "module main (module_test.go:") != 2 {
		t.Errorf("got %v, want two errors with their positions", err)
	}
	written, _ := filepath.Glob(filepath.Join(dir, "*"))
	wantList(t, written)
}
