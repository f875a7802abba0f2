package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
	"bbnode/ir/tensor/safetensors"
	"bbnode/node/admin"
)

// inExamples makes a copy of the example files the working folder.
func inExamples(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("BBNODE_STATE", "state")
	if err := os.CopyFS(".", configs.Files); err != nil {
		t.Fatal(err)
	}
}

func TestCommandsThatNeedNoDaemon(t *testing.T) {
	inExamples(t)
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"", 2, "give a command"},
		{"stats", 2, `did you mean "status"`},
		{"status --jsn", 2, `did you mean "--json"`},
		{"status --wait", 2, "needs a value"},
		{"status --wait finished", 2, "is not a state"},
		{"status --timeout soon", 2, "soon"},
		{"status extra", 2, `"extra"`},
		{"--state elsewhere status", 1, "no daemon runs on the state folder elsewhere"},
		{"history", 1, "no node has run"},
		{"export", 2, "--out must name"},
		{"export --out missing/a.onnx", 1, "no folder missing"},
		{"invite --expires soon", 2, "--expires takes"},
		{"run --threads many", 2, "--threads must be a whole number"},
		{"run --job a --join b", 2, "not both"},
		{"local --shard 0/2", 2, "leave out --shard"},
		{"local --split random", 2, "random"},
		{"compile", 2, "JOB is missing"},
		{"compile fedavg.toml --json", 0, `"sends_data": false`},
		{"compile --set rounds=3 split.toml", 0, "need --allow-data-export"},
		{"compile solo.toml --data digits-test.csv --shard 0/2", 0, "180 examples"},
		{"compile solo.toml --data solo.toml", 1, "solo.toml"},
		{"compile split.toml --set codec.use=pq", 1, "the program never calls Train"},
		{"compile gossip.toml --dot", 0, "digraph"},
		{"compile gossip.toml --dump-after inline", 0, "Send"},
		{"compile gossip.toml --dump-after inlin", 2, `did you mean "inline"`},
		{"predict digits.onnx", 2, "--data PATH"},
		{"predict digits.onnx --data digits-test.csv", 0, "accuracy"},
		{"predict digits.onnx --data digits-test.csv --out ./digits-test.csv", 2, "would replace a file that this command reads"},
		{"local --data digits-train.csv --history digits-train.csv", 2, "would replace a file that this command reads"},
		{"predict digits.onnx --out y.safetensors", 1, `input "x"`},
		{"predict missing.onnx --data digits-test.csv", 1, "missing.onnx"},
		{"help invoke", 0, "PORT [VALUE]"},
		{"--version", 0, "bbnode "},
		{"completion bash", 0, "complete -o default"},
		{"completion fish", 0, "exit-when-done"},
	} {
		var stdout, stderr strings.Builder
		code := Run(t.Context(), strings.Fields(c.line), &stdout, &stderr)
		got := stdout.String()
		if c.code != 0 {
			got = stderr.String()
		}
		if code != c.code || !strings.Contains(got, c.want) || code != 0 && stdout.Len() > 0 {
			t.Errorf("bbnode %s: want %d and %q, got %d and:\n%.500s%s", c.line, c.code, c.want, code, &stdout, &stderr)
		}
	}
	if _, err := os.Stat("state"); err == nil {
		t.Error("a command made the state folder")
	}
}

func TestPredictGivesTheSameByDataAndByInput(t *testing.T) {
	inExamples(t)
	x := tensor.New(tensor.F32, 3, 64)
	for i := range x.Len() {
		tensor.Data[float32](x)[i] = float32(i % 7)
	}
	if err := writeFile("x.npy", func(w io.Writer) error { return npy.Write(w, x) }); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"--data x.npy --out y.npy", "--input x=x.npy --out y.safetensors"} {
		if code := Run(t.Context(), strings.Fields("predict digits.onnx "+line), io.Discard, t.Output()); code != 0 {
			t.Fatalf("%s: exit code %d", line, code)
		}
	}
	first, _ := os.ReadFile("y.npy")
	second, _ := os.ReadFile("y.safetensors")
	byData, errData := npy.Read(first)
	byInput, errInput := safetensors.Read(second)
	if err := errors.Join(errData, errInput); err != nil || byData.Len() != 30 || string(byData.Bytes()) != string(byInput[0].Tensor.Bytes()) {
		t.Errorf("got %v and %v (%v)", byData, byInput, err)
	}
}

func TestPredictionsAndRecallsNameTheClassesOfALoneOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	column := ir.TensorType(tensor.F32, ir.Dims(-1, 1))
	weight := tensor.New(tensor.F32, 1, 1)
	tensor.Data[float32](weight)[0] = 2
	network, err := ir.Encode(&ir.Model{Opsets: map[string]int{"": ir.Opset}, Graph: &ir.Graph{
		Name: "linear", Inputs: []ir.ValueInfo{{Name: "x", Type: column}}, Outputs: []ir.ValueInfo{{Name: "y", Type: column}},
		Initializers: []ir.Initializer{{Name: "weight", Tensor: weight}},
		Nodes:        []*ir.Node{{Op: "MatMul", Version: ir.Opset, Inputs: []string{"x", "weight"}, Outputs: []string{"y"}}},
	}})
	if err := errors.Join(err, os.WriteFile("net.onnx", network, 0o600), os.WriteFile("a.csv", []byte("x,label\n-1,no\n1,yes\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	var stdout strings.Builder
	for _, line := range []string{"init net.onnx --data a.csv", "predict net.onnx --job job.toml --data a.csv --out y.csv"} {
		stdout.Reset()
		if code := Run(t.Context(), strings.Fields(line), &stdout, t.Output()); code != 0 {
			t.Fatalf("%s: exit code %d", line, code)
		}
	}
	for _, want := range []string{`recall_0 "no"`, `recall_1 "yes"`} {
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("the metrics lack %s:\n%s", want, &stdout)
		}
	}
	if got, _ := os.ReadFile("y.csv"); string(got) != "row,prediction,output_yes\n0,no,-2\n1,yes,2\n" {
		t.Errorf("got %q", got)
	}
}

func TestForeignTextStaysText(t *testing.T) {
	const hostile = "=a\x1b[2J\u202e\r\tb\nc"
	status := admin.Status{Name: hostile, Error: hostile, Warnings: []string{hostile}, Metrics: map[string]float64{hostile: 1}}
	var history strings.Builder
	if err := writeHistory(&history, []admin.Round{{Metrics: status.Metrics}}); err != nil || !strings.Contains(history.String(), ",'=a") {
		t.Errorf("the CSV is %q (%v)", &history, err)
	}
	for _, text := range []string{
		statusText(status), summary(status), nodesText([]admin.Status{status}), history.String(),
		peersText([]admin.Peer{{Name: hostile}}), eventLine(admin.Event{Text: hostile, Value: hostile}, ""),
	} {
		if strings.ContainsAny(text, "\x1b\u202e\r\t") || strings.Contains(text, "\nc") {
			t.Errorf("got %q", text)
		}
	}
}

func TestFailedWriteKeepsTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	write := func(text string, failure error) error {
		return writeFile(path, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, failure)
		})
	}
	if write("old", nil) != nil || write("new", io.ErrUnexpectedEOF) == nil {
		t.Fatal("the first write must succeed, and the second fail")
	}
	content, _ := os.ReadFile(path)
	if files, _ := os.ReadDir(filepath.Dir(path)); string(content) != "old" || len(files) != 1 {
		t.Errorf("it holds %q, among %v", content, files)
	}
}
