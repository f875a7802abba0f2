package main

import (
	"bytes"
	"os"
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

const asCommand = "BBTEST_PUSHSUM_COMMAND"

// TestMain lets the test's binary be the command too, which spares linking another.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func TestCommand(t *testing.T) {
	binary, err := os.Executable()
	must(t, err)
	t.Setenv("BBTEST_BINARY", binary)
	t.Setenv(asCommand, "1")
	job, err := os.ReadFile("job.toml")
	must(t, err)

	h := nodetest.NewHost(t)
	h.Run("record").Want(0)
	var result struct{ Nodes []admin.Status }
	h.Run("local", h.Write("job.toml", string(job)), "--nodes", "4", "--data", "digits-train.csv", "--split", "dirichlet:0.5", "--json").JSON(&result)
	if len(result.Nodes) != 4 {
		t.Fatalf("%d nodes ran, want 4", len(result.Nodes))
	}
	rows := bytes.Count(h.Read("digits-train.csv"), []byte("\n")) - 1
	for _, n := range result.Nodes {
		wantNear(t, n.Name, n.Metrics["total_examples"], float64(rows))
	}
}
