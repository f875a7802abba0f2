//go:build python

package compiler_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestCheckerAcceptsRecordedPrograms(t *testing.T) {
	python := os.Getenv("BBTEST_PYTHON")
	if python == "" {
		t.Fatal("set BBTEST_PYTHON to a Python that has the package onnx")
	}
	args := []string{"-c", "import onnx, sys\nfor file in sys.argv[1:]: print(file); onnx.checker.check_model(file)"}
	for i, file := range seedFiles(t) {
		args = append(args, filepath.Join(t.TempDir(), fmt.Sprint(i, ".onnx")))
		if err := os.WriteFile(args[len(args)-1], file, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if out, err := exec.Command(python, args...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
