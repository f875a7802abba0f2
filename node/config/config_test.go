package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func writeFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "node.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEarlierSourcesWin(t *testing.T) {
	file := writeFile(t, "name = 'file'\nthreads = 3\nclass = 'file'\ndata = 'a.csv'\njoin = '@ticket'\ncheckpoint-every = '1m'\nannounce = ['x', 'y']")
	environment := map[string]string{"BBNODE_NAME": "variable", "BBNODE_THREADS": "2", "BBNODE_EXIT_WHEN_DONE": "false", "BBNODE_LISTEN": "a, b"}
	c := Config{Name: "flag"}
	if err := errors.Join(c.ReadEnvironment(func(name string) string { return environment[name] }), c.ReadFile(file)); err != nil {
		t.Fatal(err)
	}
	c.Inherit(Config{Name: "saved", Class: "saved", Test: "saved", ExitWhenDone: true, Data: "b.csv", SharedData: true})
	c.given = nil
	dir := filepath.Dir(file)
	want := Config{
		Name: "flag", Threads: 2, Class: "file", Test: "saved", Data: filepath.Join(dir, "a.csv"), Join: "@" + filepath.Join(dir, "ticket"),
		CheckpointEvery: time.Minute, Listen: []string{"a", "b"}, Announce: []string{"x", "y"},
	}
	if !reflect.DeepEqual(c, want) {
		t.Errorf("got  %+v\nwant %+v", c, want)
	}
}

func TestFileFaultsHaveTheirLines(t *testing.T) {
	err := new(Config).ReadFile(writeFile(t, "lisen = 'a'\nthreads = 'all'\nname = ['a', 'b']\n[data]\n"))
	for _, want := range []string{`:1: a node has no setting "lisen" (did you mean "listen"?)`, ":2: threads must be a whole number", ":3: name takes one value", ":4: data takes a value"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in:\n%v", want, err)
		}
	}
}

func TestTicketFromAWindowsShell(t *testing.T) {
	c := Config{Join: "@" + writeFile(t, "\xff\xfeb\x00b\x001\x00\r\x00\n\x00")}
	if ticket, err := c.Ticket(); ticket != "bb1" || err != nil {
		t.Errorf("got %q, %v", ticket, err)
	}
}
