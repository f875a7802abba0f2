package compiler_test

import (
	"testing"
	"testing/fstest"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/node/job"
)

func TestWrongJobsOfRecordedPrograms(t *testing.T) {
	count := func(g *dsl.Graph) {
		every := g.Param(ir.Parameter{Name: "every", Kind: ir.ParameterDuration, Default: 5, Min: 1, Max: 60})
		g.On(g.Interval(g.Start("peer"), every), func() {
			g.Metric("peers", g.Count(dsl.PeerSelector{Name: "peers"}.CurrentView(g)))
		})
	}
	encoded := must(ir.Encode(record(t, count)))
	files := fstest.MapFS{
		"count.onnx": {Data: encoded}, "short.onnx": {Data: encoded[:len(encoded)/2]},
		"network.onnx": {Data: must(ir.Encode(&ir.Model{Graph: &ir.Graph{Name: "network"}}))},
		"protocol.onnx": {Data: must(ir.Encode(record(t, func(g *dsl.Graph) {
			g.SlotOp(dsl.Protocol{Name: "sum", Use: "push_sum"}, "Split", nil, 1)
		})))},
	}
	var text string
	for _, c := range [][2]string{
		{"a program file that is cut short", `program = "short.onnx"`},
		{"a network in place of a program", `program = "network.onnx"`},
		{"a component that the binary lacks", `program = "protocol.onnx"`},
		{"a misspelt parameter", "program = \"count.onnx\"\n[params]\nevry = \"2s\""},
		{"a parameter of the wrong type", "program = \"count.onnx\"\n[params]\nevery = true"},
		{"a parameter out of range", "program = \"count.onnx\"\n[params]\nevery = \"2m\""},
		{"a table for no slot", "program = \"count.onnx\"\n[peer]\nuse = \"all\""},
	} {
		files["job.toml"] = &fstest.MapFile{Data: []byte(c[1])}
		_, err := job.LoadFS(files, "job.toml", job.Options{})
		text += entry(t, c[0], count, err)
	}
	golden(t, "wrong_job.txt", text)
}
