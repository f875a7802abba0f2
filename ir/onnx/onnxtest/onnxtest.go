// Package onnxtest holds files to ONNX's own checker, for the tests that have the build tag python.
package onnxtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Check fails the test unless onnx.checker accepts every file. It runs the interpreter that
// BBTEST_PYTHON names.
func Check(t testing.TB, files ...[]byte) {
	t.Helper()
	python := os.Getenv("BBTEST_PYTHON")
	if python == "" {
		t.Fatal("set BBTEST_PYTHON to a Python that has the package onnx")
	}
	args := []string{"-c", "import onnx, sys\nfor file in sys.argv[1:]: print(file); onnx.checker.check_model(file)"}
	dir := t.TempDir()
	for i, file := range files {
		path := filepath.Join(dir, fmt.Sprint(i, ".onnx"))
		if err := os.WriteFile(path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	if out, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
