package main

import (
	"os"
	"testing"
)

func TestReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../../docs/ops.md")
	if err != nil {
		t.Fatal(err)
	}
	if string(committed) != reference() {
		t.Error("docs/ops.md differs from the catalog; run `go generate ./ir/catalog`")
	}
}
