package compiler_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
	"bbnode/node/sim/toy"
)

var update = flag.Bool("update", false, "write the golden files anew")

var (
	cpu        dsl.Backend
	none       dsl.Value
	model      = dsl.Model{Name: "model"}
	data       = dsl.DataSource{Name: "data"}
	codec      = dsl.Codec{Name: "codec"}
	aggregator = dsl.Aggregator{Name: "aggregator"}
	index      = dsl.Index{Name: "index"}
	cell       = dsl.Cell{Name: "latest"}
	clients    = dsl.PeerSelector{Name: "clients", Class: "client"}
	servers    = dsl.PeerSelector{Name: "servers", Class: "server"}
)

type body = func(*dsl.Graph)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func record(t testing.TB, b body) *ir.Model {
	t.Helper()
	return must(dsl.Build(dsl.Func("main", b)))
}

func compile(t testing.TB, program *ir.Model, extra ...role.Component) *toy.Job {
	t.Helper()
	return must(toy.Compile(program, nil, extra...))
}

// ones is a tensor at the start of a class.
func ones(g *dsl.Graph, class string, shape ...int64) dsl.Value {
	return g.Gate(cpu.Ones(g, tensor.F32, shape...), g.Start(class))
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	file := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want := strings.Split(string(must(os.ReadFile(file)))+"\n(the end)", "\n")
	for i, line := range strings.Split(got+"\n(the end)", "\n") {
		if line != want[i] {
			t.Fatalf("%s:%d (-update writes the file anew)\n got: %s\nwant: %s", file, i+1, line, want[i])
		}
	}
}
