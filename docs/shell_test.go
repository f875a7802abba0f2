//go:build unix

package docs_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

func pageText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// shellBlocks gives a page's shell blocks. The count keeps a new one from going unrun.
func shellBlocks(t *testing.T, page string, count int) (blocks []string) {
	t.Helper()
	for _, match := range shellBlock.FindAllStringSubmatch(pageText(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) != count {
		t.Fatalf("%s has %d shell blocks, and the test knows of %d", page, len(blocks), count)
	}
	return blocks
}

// runShell runs a script in which every command must succeed, with bbnode on the path, and gives
// what it printed.
func runShell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	bin := t.TempDir()
	if err := os.Symlink(os.Getenv("BBTEST_BINARY"), filepath.Join(bin, "bbnode")); err != nil {
		t.Fatal(err)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BBNODE_") })
	shell := exec.CommandContext(t.Context(), "bash", "-ec", script)
	shell.Dir, shell.Env = dir, slices.Concat(inherited, []string{"PATH=" + bin + ":" + os.Getenv("PATH")}, env)
	out, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s\n%s", err, script, out)
	}
	return string(out)
}
