//go:build unix

package docs_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bbnode/cmd/bbnode/cli"
)

const (
	readme       = "../README.md"
	contributing = "../CONTRIBUTING.md"
)

// runners names, for each block of commands on a page, the test that runs it.
var runners = map[string][]string{
	readme: {
		"TestReadmeRunsFromTheCheckout", "TestInstalledFromAClone", "TestFromPyTorchAndBack",
		"TestReadmeTrainsOnThreeMachines", "TestReadmeTrainsOnThreeMachines", "TestReadmeTrainsOnThreeMachines", "TestFromPyTorchAndBack",
	},
	contributing:          {"TestGoTestCommands"},
	"admin-api.md":        {"TestAdminAPIPage", "TestAdminAPIPage"},
	"data.md":             {"TestPagesThatNeedNoDaemon"},
	"jobs.md":             {"TestPagesThatNeedNoDaemon", "TestPagesThatNeedNoDaemon", "TestPagesThatNeedNoDaemon"},
	"networks.md":         {"TestFromPyTorchAndBack"},
	"operations.md":       {"TestRelease", "TestRelease", "TestOperationsPage", "TestOperationsPage", "TestOperationsPage"},
	"programs.md":         {"TestPagesThatNeedNoDaemon"},
	"writing-programs.md": {"TestScaffoldTutorial", "TestScaffoldTutorial", "TestPushSumExample"},
}

var (
	fence = regexp.MustCompile("(?s)```(\\w*)\n(.*?)```")
	// inert are the languages of blocks that hold no commands.
	inert = []string{"go", "toml", "json", "text"}
	// snippet matches code in running text, or an indented line.
	snippet = regexp.MustCompile("`([^`]+)`|\n {4}([^\n]+)")
)

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func pages(t *testing.T) []string {
	t.Helper()
	var all []string
	for _, pattern := range []string{"*.md", "../*.md", "../configs/*.md"} {
		names, err := filepath.Glob(pattern)
		must(t, err)
		all = append(all, names...)
	}
	return all
}

func pageText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	must(t, err)
	return string(text)
}

// blocksFor gives the blocks of a page that a test is to run.
func blocksFor(t *testing.T, test, page string) (blocks []string) {
	t.Helper()
	all := slices.DeleteFunc(fence.FindAllStringSubmatch(pageText(t, page), -1), func(m []string) bool { return slices.Contains(inert, m[1]) })
	if len(all) != len(runners[page]) {
		t.Fatalf("%s has %d blocks of commands, and `runners` names a test for %d", page, len(all), len(runners[page]))
	}
	for i, match := range all {
		if runners[page][i] == test {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// ownBlocks gives the blocks of a page that the calling test is to run.
func ownBlocks(t *testing.T, page string) []string {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	return blocksFor(t, test, page)
}

// snippets gives the code of a page that is in no block, and whether each is set apart as a line to type.
func snippets(t *testing.T, page string) map[string]bool {
	t.Helper()
	found := map[string]bool{}
	for _, match := range snippet.FindAllStringSubmatch(fence.ReplaceAllString(pageText(t, page), ""), -1) {
		code := strings.Join(strings.Fields(match[1]+match[2]), " ")
		found[code] = found[code] || match[2] != ""
	}
	return found
}

func TestEveryBlockOfCommandsHasATest(t *testing.T) {
	var source string
	files, err := filepath.Glob("*_test.go")
	must(t, err)
	for _, file := range files {
		source += pageText(t, file)
	}
	for _, page := range pages(t) {
		blocksFor(t, "", page)
		for _, test := range runners[page] {
			if !strings.Contains(source, "func "+test+"(") {
				t.Errorf("%s is to be run by %s, which does not exist", page, test)
			}
		}
	}
}

var (
	// goTest matches the commands that TestGoTestCommands runs, wherever they stand.
	goTest = regexp.MustCompile(`^(\w+=\S+ )*go test `)
	// script matches the project's own scripts. TestMeasuringScripts runs those that no block shows.
	script     = regexp.MustCompile(`^(?:\w+=\S+ )*((?:scripts|\.ci)/[\w./-]+)`)
	commandish = regexp.MustCompile(`^(\w+=\S+ )*(\$|bbnode|cd|curl|go|python3?|sudo) `)
	mention    = regexp.MustCompile(`^bbnode ([a-z]+)`)
	flag       = regexp.MustCompile(` (--[a-z-]+)`)
)

func TestCommandsOutsideBlocksExist(t *testing.T) {
	for _, page := range pages(t) {
		for code, apart := range snippets(t, page) {
			var err error
			if match := script.FindStringSubmatch(code); match != nil {
				_, err = os.Stat(filepath.Join("..", match[1]))
			}
			if err != nil || apart && commandish.MatchString(code) && !goTest.MatchString(code) {
				t.Errorf("%s: %q must exist, and a line to type belongs in a block that a test runs (%v)", page, code, err)
			}
			match := mention.FindStringSubmatch(code)
			if match == nil {
				continue
			}
			var help strings.Builder
			known := cli.Run(t.Context(), []string{"help", match[1]}, &help, io.Discard) == 0
			if !known || slices.ContainsFunc(flag.FindAllStringSubmatch(code, -1), func(m []string) bool { return !strings.Contains(help.String(), m[1]+" ") }) {
				t.Errorf("%s: bbnode has no such command or flag: %s", page, code)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	punctuation := regexp.MustCompile(`[^\w \n#-]`)
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(fence.ReplaceAllString(pageText(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" {
				slugs := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(pageText(t, target)), ""), " ", "-")
				if !strings.Contains(slugs, "#-"+match[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, match[2])
				}
			}
		}
	}
}
