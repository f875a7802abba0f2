//go:build unix

package docs_test

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

var (
	fileBlocks  = regexp.MustCompile("(?s)\n`([\\w/.]+)`:\n\n```\\w+\n(.*?)```")
	shellBlocks = regexp.MustCompile("(?s)```sh\n(.*?)```")
)

func TestScaffoldTutorial(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	page, err := os.ReadFile("writing-programs.md")
	must(err)
	source, err := filepath.Abs("..")
	must(err)
	dir, bin := t.TempDir(), t.TempDir()
	for _, block := range fileBlocks.FindAllSubmatch(page, -1) {
		file := filepath.Join(dir, string(block[1]))
		must(os.MkdirAll(filepath.Dir(file), 0o755))
		must(os.WriteFile(file, block[2], 0o644))
	}
	must(os.Symlink(os.Getenv("BBTEST_BINARY"), filepath.Join(bin, "bbnode")))
	var script string
	for _, block := range shellBlocks.FindAllSubmatch(page, -1) {
		script += string(block[1])
	}
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script+"go vet ./...")
	shell.Dir, shell.Env = dir, append(os.Environ(), "BBNODE="+source, "PATH="+bin+":"+os.Getenv("PATH"), "GOPROXY=off", "GOFLAGS=", "GOWORK=")
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	history, err := os.Open(filepath.Join(dir, "scaffold.csv"))
	must(err)
	defer history.Close()
	rows, err := csv.NewReader(history).ReadAll()
	must(err)
	accuracy, err := strconv.ParseFloat(rows[len(rows)-1][slices.Index(rows[0], "test_accuracy")], 64)
	must(err)
	// Without the correction the same job reaches about 0.83.
	if accuracy < 0.89 {
		t.Errorf("the test accuracy is %v, want 0.89 or more", accuracy)
	}
}
