//go:build python

package ir_test

import (
	"testing"

	"bbnode/ir"
	"bbnode/ir/onnx/onnxtest"
)

func TestCheckerAcceptsEncodedFiles(t *testing.T) {
	onnxtest.Check(t, encode(t, program()), encode(t, &ir.Model{Graph: branching()}))
}
