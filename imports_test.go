// Package bbnode_test holds the project's rules as tests.
package bbnode_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport has, for a folder and all below it, the folders of ours that it may import. The first
// rule that covers a package counts.
var mayImport = []struct {
	folder  string
	allowed []string
}{
	{"ir", []string{"ir"}},
	{"compiler", []string{"ir", "compiler"}},
	{"engine/ops", []string{"ir", "engine/eval", "engine/role", "engine/ops"}},
	{"engine", []string{"ir", "engine/eval", "engine/role"}},
	{"wire", []string{"ir", "wire"}},
	{"peerselect", []string{"ir", "engine/role", "peerselect"}},
	{"store", []string{"ir", "store"}},
	{"node", []string{"ir", "compiler", "engine", "wire", "peerselect", "store", "node", "configs"}},
	{"configs", nil},
}

func within(pkg, folder string) bool {
	return strings.HasPrefix(pkg+"/", "bbnode/"+folder+"/")
}

func TestImportRules(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	covered := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		for _, rule := range mayImport {
			if !within(fields[0], rule.folder) {
				continue
			}
			covered[rule.folder] = true
			for _, imported := range fields[1:] {
				if strings.HasPrefix(imported, "bbnode/") && !slices.ContainsFunc(rule.allowed, func(folder string) bool { return within(imported, folder) }) {
					t.Errorf("%s imports %s, but may import only %v", fields[0], imported, rule.allowed)
				}
			}
			break
		}
	}
	if len(covered) != len(mayImport) {
		t.Errorf("only these rules cover a package: %v", covered)
	}
}
