//go:build python

package ir_test

import (
	"bytes"
	"os"
	"os/exec"
	"testing"

	"bbnode/ir"
)

func TestCheckerAcceptsEncodedFiles(t *testing.T) {
	python := os.Getenv("BBTEST_PYTHON")
	if python == "" {
		t.Fatal("set BBTEST_PYTHON to a Python that has the package onnx")
	}
	for name, m := range map[string]*ir.Model{"program": program(), "network": {Graph: branching()}} {
		check := exec.Command(python, "-c", "import onnx, sys; onnx.checker.check_model(onnx.load_from_string(sys.stdin.buffer.read()))")
		check.Stdin = bytes.NewReader(encode(t, m))
		if out, err := check.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", name, err, out)
		}
	}
}
