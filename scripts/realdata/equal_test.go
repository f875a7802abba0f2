//go:build realdata

package realdata

import (
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
	"bbnode/ir/tensor/safetensors"
	"bbnode/node/nodetest"
)

func readParams(path string) ir.Params { return must(safetensors.Read(must(os.ReadFile(path)))) }

// wantClose checks that got has each of the wanted tensors, and logs the largest difference.
func wantClose(t *testing.T, got, want ir.Params, tolerance float64) {
	t.Helper()
	largest := 0.0
	for _, w := range want {
		i := slices.IndexFunc(got, func(p ir.Param) bool { return p.Name == w.Name })
		if i < 0 || !slices.Equal(got[i].Tensor.Shape(), w.Tensor.Shape()) {
			t.Fatalf("%s is missing, or has another shape", w.Name)
		}
		numbers := tensor.As[float64](got[i].Tensor)
		for k, number := range tensor.As[float64](w.Tensor) {
			largest = max(largest, math.Abs(numbers[k]-number))
		}
	}
	if t.Logf("largest difference: %.2g", largest); len(want) == 0 || !(largest <= tolerance) {
		t.Errorf("want %g at most, over %d tensors", tolerance, len(want))
	}
}

// trained runs a job, and gives its nodes and the founder's weights.
func trained(t *testing.T, j job, nodes int, flags ...string) (swarm, ir.Params) {
	h := newHost(t)
	s := local(h, j, nodes, append(flags, "--out", "trained.safetensors")...)
	return s, readParams(h.Path("trained.safetensors"))
}

// The cases hold PyTorch's outputs before and after three full-batch steps.
func TestSoloMatchesPyTorch(t *testing.T) {
	for _, name := range []string{"mlp", "lenet", "cnn"} {
		t.Run(name, func(t *testing.T) {
			h, network := newHost(t), caseFile(name+"/model.onnx")
			j := job{"program": "solo", "params.rounds": 3, "model.file": network, "model.learning_rate": 0.1, "data.batch_size": 0}
			h.Run("local", j.write(h), "--data", caseFile("x.npy"), "--labels", caseFile("y.npy"), "--out", "trained.onnx").Want(0)
			var outputs ir.Params
			for when, file := range map[string]string{"output_before": network, "output_after": "trained.onnx"} {
				h.Run("predict", file, "--data", caseFile("x.npy"), "--out", when+".npy").Want(0)
				outputs = append(outputs, ir.Param{Name: when, Tensor: must(npy.Read(h.Read(when + ".npy")))})
			}
			wantClose(t, readParams(caseFile(name+"/expected.safetensors")), outputs, 1e-4)
		})
	}
}

// Many small steps would blow up the last bit of one round's average in the next, so small batches
// get one round.
func TestHierarchicalEqualsFlatFedAvg(t *testing.T) {
	for _, c := range []struct{ batch, rounds int }{{32, 1}, {0, 3}} {
		t.Run(fmt.Sprint("batch ", c.batch), func(t *testing.T) {
			j := mlp("fedavg", c.rounds).with("data.batch_size", c.batch).with("model.learning_rate", 0.03)
			_, flat := trained(t, j, 7, "--split", "dirichlet:0.5")
			s, tiered := trained(t, j.with("program", "hierarchical"), 7, "--split", "dirichlet:0.5", "--nodes", "edge=2")
			for _, edge := range s {
				if _, served := edge.Metrics["train_loss"]; edge.Class == "edge" && !served {
					t.Errorf("%s had no client, so that the edges' weights played no part", edge.Name)
				}
			}
			wantClose(t, tiered, flat, 1e-5)
		})
	}
}

// cutMLP writes the part of the network from one node to before another, and gives its file.
func cutMLP(h *nodetest.Host, name string, from, to int) string {
	model := must(ir.Decode(must(os.ReadFile(caseFile("mlp/model.onnx"))), nil))
	g := model.Graph
	hidden := ir.TensorType(tensor.F32, append(g.Inputs[0].Type.Shape[:1:1], ir.Dims(200)...))
	if from > 0 {
		g.Inputs = []ir.ValueInfo{{Name: g.Nodes[from].Inputs[0], Type: hidden}}
	}
	if to < len(g.Nodes) {
		g.Outputs = []ir.ValueInfo{{Name: g.Nodes[to-1].Outputs[0], Type: hidden}}
	}
	g.Nodes, g.Values = g.Nodes[from:to], nil
	g.Initializers = slices.DeleteFunc(g.Initializers, func(weight ir.Initializer) bool {
		return !slices.ContainsFunc(g.Nodes, func(n *ir.Node) bool { return slices.Contains(n.Inputs, weight.Name) })
	})
	return h.Write(name+".onnx", string(must(ir.Encode(model))))
}

func TestSplitWithOneClientEqualsSolo(t *testing.T) {
	_, joined := trained(t, mlp("solo", 2), 1)
	h := newHost(t)
	j := training("split", 2).network("lower", cutMLP(h, "lower", 0, 3)).network("upper", cutMLP(h, "upper", 3, 6))
	local(h, j, 1, "--state", "swarm")[:1].wantAccuracy(t, "split", 80)
	var parts ir.Params
	for _, slot := range []string{"lower", "upper"} {
		h.Run("export", "--state", "swarm/server-0", "--slot", slot, "--out", "part.safetensors").Want(0)
		parts = append(parts, readParams(h.Path("part.safetensors"))...)
	}
	wantClose(t, parts, joined, 1e-5)
}
