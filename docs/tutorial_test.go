//go:build unix

package docs_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var fileBlocks = regexp.MustCompile("(?s)\n`([\\w/.]+)`:\n\n```\\w+\n(.*?)```")

func TestScaffoldTutorial(t *testing.T) {
	const page = "writing-programs.md"
	source, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	for _, block := range fileBlocks.FindAllStringSubmatch(pageText(t, page), -1) {
		file := filepath.Join(dir, block[1])
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(block[2]), 0o644))
	}
	runShell(t, dir, strings.Join(ownBlocks(t, page), "")+"go vet ./...", "BBNODE="+source, "GOPROXY=off", "GOFLAGS=", "GOWORK=")

	history, err := os.Open(filepath.Join(dir, "scaffold.csv"))
	must(t, err)
	defer history.Close()
	rows, err := csv.NewReader(history).ReadAll()
	must(t, err)
	accuracy, err := strconv.ParseFloat(rows[len(rows)-1][slices.Index(rows[0], "test_accuracy")], 64)
	must(t, err)
	// Without the correction the same job reaches about 0.83.
	if accuracy < 0.89 {
		t.Errorf("the test accuracy is %v, want 0.89 or more", accuracy)
	}
}
