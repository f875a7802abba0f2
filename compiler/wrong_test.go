package compiler_test

import (
	"fmt"
	"reflect"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"bbnode/compiler"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/dsl"
	"bbnode/node/sim/toy"
)

type wrongProgram struct {
	name string
	body body
}

// booted is a module with a bootstrap.
type booted struct {
	dsl.Module
	bootstrap body
}

func (m booted) Bootstrap(g *dsl.Graph) { m.bootstrap(g) }

var positions = regexp.MustCompile(`\w+_test\.go:(\d+)`)

// entry is an error under a heading. Its positions count from the first line of the function that
// recorded the program, so that a new case moves no other.
func entry(t *testing.T, name string, recorded body, err error) string {
	t.Helper()
	if err == nil {
		t.Errorf("%s: accepted", name)
		return ""
	}
	function := runtime.FuncForPC(reflect.ValueOf(recorded).Pointer())
	file, first := function.FileLine(function.Entry())
	return "# " + name + "\n" + positions.ReplaceAllStringFunc(err.Error(), func(position string) string {
		base, number, _ := strings.Cut(position, ":")
		line, _ := strconv.Atoi(number)
		if !strings.HasSuffix(file, "/"+base) || line < first {
			return "a helper"
		}
		return fmt.Sprint("line ", line-first)
	}) + "\n\n"
}

func refusal(m dsl.Module) error {
	program, err := dsl.Build(m)
	if err == nil {
		_, err = toy.Compile(program, nil)
	}
	return err
}

func TestWrongPrograms(t *testing.T) {
	for file, cases := range map[string][]wrongProgram{
		"wrong_recording.txt": wrongRecordings, "wrong_types.txt": wrongTypes, "wrong_flow.txt": wrongFlows,
	} {
		var text string
		for _, c := range cases {
			text += entry(t, c.name, c.body, refusal(dsl.Func("main", c.body)))
		}
		golden(t, file, text)
	}
}

func TestWrongBootstraps(t *testing.T) {
	idle := dsl.Func("main", func(g *dsl.Graph) {
		g.On(g.Start("server"), func() { cell.Hold(g, g.Int(1)) })
		g.On(g.Start("client"), func() { data.OnDataLoaded(g) })
	})
	var text string
	for _, c := range []wrongProgram{
		{"a bootstrap that sends", func(g *dsl.Graph) {
			g.Send(clients.CurrentView(g), g.Int(1))
		}},
		{"a bootstrap with an input", func(g *dsl.Graph) {
			cell.Hold(g, g.Input("x"))
		}},
		{"a bootstrap that no class can run", func(g *dsl.Graph) {
			examples, _ := data.OnDataLoaded(g)
			cell.Hold(g, examples)
		}},
	} {
		text += entry(t, c.name, c.body, refusal(booted{idle, c.body}))
	}
	golden(t, "wrong_bootstrap.txt", text)
}

func TestWrongBindings(t *testing.T) {
	train := func(g *dsl.Graph) {
		x, _ := data.NextBatch(g)
		model.Forward(g, x)
		g.Param(ir.Parameter{Name: "rounds", Kind: ir.ParameterInt})
	}
	var text string
	for _, c := range []struct {
		name   string
		change func(*compiler.Options)
	}{
		{"an unbound slot", func(o *compiler.Options) { delete(o.Slots, "model") }},
		{"a component of another role", func(o *compiler.Options) { o.Slots["model"] = catalog.Description{Role: ir.RoleCodec} }},
		{"data that does not fit the model", func(o *compiler.Options) {
			wide := o.Slots["data"].Types["batch"]
			wide.Shape = ir.Dims(-1, 784)
			o.Slots["data"] = catalog.Description{Role: ir.RoleDataSource, Types: map[string]ir.Type{"batch": wide, "labels": wide}}
		}},
		{"an unknown parameter", func(o *compiler.Options) { o.Params = map[string]any{"round": int64(3)} }},
		{"an unknown pass", func(o *compiler.Options) { o.DumpAfter = "solve-type" }},
	} {
		program := record(t, train)
		bound := must(toy.Bind(program, nil))
		c.change(&bound.Options)
		_, err := compiler.Compile(program, bound.Options)
		text += entry(t, c.name, train, err)
	}
	golden(t, "wrong_binding.txt", text)
}
