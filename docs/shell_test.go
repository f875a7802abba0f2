//go:build unix

package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func wantTexts(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%q is not in:\n%s", text, out)
		}
	}
}

// runShell runs a script in which every command must succeed, with bbnode on the path, and gives
// what it printed.
func runShell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	bin := t.TempDir()
	must(t, os.Symlink(os.Getenv("BBTEST_BINARY"), filepath.Join(bin, "bbnode")))
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BBNODE_") })
	shell := exec.CommandContext(t.Context(), "bash", "-ec", script)
	shell.Dir, shell.Env = dir, slices.Concat(inherited, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}, env)
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, script, out)
	}
	return string(out)
}
