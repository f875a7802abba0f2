//go:build python

package compiler_test

import (
	"testing"

	"bbnode/ir/onnx/onnxtest"
)

func TestCheckerAcceptsRecordedPrograms(t *testing.T) { onnxtest.Check(t, seedFiles(t)...) }
