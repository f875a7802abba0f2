package cli

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bbnode/configs"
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
		{"compile gossip.toml --dot", 0, "digraph"},
		{"compile gossip.toml --dump-after inline", 0, "Send"},
		{"compile gossip.toml --dump-after inlin", 2, `did you mean "inline"`},
		{"predict digits.onnx", 2, "--data PATH"},
		{"predict digits.onnx --data digits-test.csv", 0, "accuracy"},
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
