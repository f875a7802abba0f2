//go:build manual && unix

package docs_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// clone gives a fresh clone of the last commit.
func clone(t *testing.T) string {
	t.Helper()
	source, err := filepath.Abs("..")
	must(t, err)
	dir := t.TempDir()
	runShell(t, dir, `git clone --quiet "file://$SOURCE" .`, "SOURCE="+source)
	return dir
}

// wholeSuite is the stage `unit` of .ci/run.
const wholeSuite = "go test ./..."

func TestReadmeRunsFromTheCheckout(t *testing.T) {
	script := strings.Replace(ownBlocks(t, readme)[0], wholeSuite+"\n", "", 1)
	wantTexts(t, runShell(t, "..", script), "Running gossip on 4 nodes", "test_accuracy")
}

func TestInstalledFromAClone(t *testing.T) {
	bin, source := t.TempDir(), clone(t)
	runShell(t, source, ownBlocks(t, readme)[0], "GOBIN="+bin, "CGO_ENABLED=1")
	must(t, os.RemoveAll(source))
	wantStatic(t, filepath.Join(bin, "bbnode"))
	t.Setenv("BBTEST_BINARY", filepath.Join(bin, "bbnode"))
	trainOnThreeMachines(t, digitsNetwork(t))
}

func TestPushSumExample(t *testing.T) {
	wantTexts(t, runShell(t, clone(t), ownBlocks(t, "writing-programs.md")[0]), "total_examples", "1438")
}

// The scripts that measure take many minutes, so each runs a short part, and no figure is judged.
func TestMeasuringScripts(t *testing.T) {
	dir := clone(t)
	wantTexts(t, runShell(t, dir, "scripts/benchmark shapes"), "| Epoch of `tabular`", "| Epoch of `text`")
	const shorten = `sed -i -E 's/^(rounds|local_epochs) = .*/\1 = 1/' scripts/niid-bench.toml`
	out := runShell(t, dir, shorten+"\nscripts/niid-bench niid iid")
	if !regexp.MustCompile("(?m)^\\| `iid` \\| .+ \\| \\d\\d\\.\\d\\d \\| 1 \\|").MatchString(out) {
		t.Errorf("there is no row with the first round's accuracy in:\n%s", out)
	}
}

// Each must find a test or a benchmark. One with a build tag only lists them, since the tag's own
// stage of .ci/run runs them.
func TestGoTestCommands(t *testing.T) {
	lines := slices.Collect(strings.Lines(ownBlocks(t, contributing)[0]))
	for _, page := range pages(t) {
		lines = slices.AppendSeq(lines, maps.Keys(snippets(t, page)))
	}
	selection := regexp.MustCompile(`-run (\S+)`)
	found := regexp.MustCompile(`(?m)^(--- PASS: Test|Test\w+$|Benchmark\S+\s+1\s)`)
	slices.Sort(lines)
	for _, line := range slices.Compact(lines) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		if !goTest.MatchString(line) || line == wholeSuite {
			continue
		}
		if strings.Contains(line, " -tags ") {
			line = selection.ReplaceAllString(strings.Replace(line, "go test", "go test -list .", 1), "-list $1")
		}
		if out := runShell(t, "..", line+" -v -benchtime 1x"); !found.MatchString(out) {
			t.Errorf("%s finds nothing to run:\n%s", line, out)
		}
	}
}
