package main

import (
	"math"
	"os"
	"regexp"
	"testing"

	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

const (
	train = "digits-train.csv"
	test  = "digits-test.csv"
)

// variant writes a copy of a job in which the values of some keys are replaced.
func variant(h *nodetest.Host, name, of string, keysAndValues ...string) string {
	h.T.Helper()
	text := string(h.Read(of))
	for i := 0; i < len(keysAndValues); i += 2 {
		line := regexp.MustCompile(`(?m)^` + keysAndValues[i] + ` = .*$`)
		if !line.MatchString(text) {
			h.T.Fatalf("%s has no key %s", of, keysAndValues[i])
		}
		text = line.ReplaceAllString(text, keysAndValues[i]+" = "+keysAndValues[i+1])
	}
	return h.Write(name, text)
}

func runLocal(h *nodetest.Host, arguments ...string) []admin.Status {
	h.T.Helper()
	var result struct{ Nodes []admin.Status }
	h.Run(append([]string{"local", "--json"}, arguments...)...).JSON(&result)
	return result.Nodes
}

// distance is the largest difference between the numbers of two safetensors files.
func distance(h *nodetest.Host, a, b string) (largest float64) {
	h.T.Helper()
	left, errLeft := safetensors.Read(h.Read(a))
	right, errRight := safetensors.Read(h.Read(b))
	if errLeft != nil || errRight != nil || len(left) == 0 || len(left) != len(right) {
		h.T.Fatalf("%s has %d tensors (%v), and %s has %d (%v)", a, len(left), errLeft, b, len(right), errRight)
	}
	for _, param := range left {
		other := tensor.As[float64](right.Get(param.Name))
		for i, value := range tensor.As[float64](param.Tensor) {
			largest = max(largest, math.Abs(value-other[i]))
		}
	}
	return largest
}

func wantAbsent(h *nodetest.Host, name string) {
	h.T.Helper()
	if _, err := os.Stat(h.Path(name)); err == nil {
		h.T.Errorf("%s was left behind", name)
	}
}
