// Package nodetest drives real bbnode processes from tests.
//
// A test package's TestMain calls [Main], which builds the binary once; BBTEST_BINARY may name one
// that is built already. Every process that a test starts is killed when the test ends.
package nodetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bbnode/configs"
)

const (
	// Loopback is where a node listens unless its host says otherwise.
	Loopback = "/ip4/127.0.0.1/tcp/0"

	defaultPatience = 2 * time.Minute
	pollInterval    = 20 * time.Millisecond
	binaryVariable  = "BBTEST_BINARY"
)

// Main builds the binary, runs the tests, and exits.
func Main(m *testing.M) {
	if os.Getenv(binaryVariable) != "" {
		os.Exit(m.Run())
	}
	code, err := buildAndRun(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func buildAndRun(m *testing.M) (int, error) {
	dir, err := os.MkdirTemp("", "bbtest")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "bbnode")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binary, "bbnode/cmd/bbnode").CombinedOutput(); err != nil {
		return 1, fmt.Errorf("building bbnode: %w\n%s", err, out)
	}
	if err := os.Setenv(binaryVariable, binary); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

// Host is where a test runs commands. Copy it to change a field.
type Host struct {
	T testing.TB
	// Dir is the working folder. It starts with the example jobs, networks and data of package configs.
	Dir string
	// Prefix comes before each command, such as "ip", "netns", "exec", NAME.
	Prefix []string
	// Env is added to the environment, from which BBNODE_* variables are left out.
	Env []string
	// Listen is the --listen of nodes that give none. If it is empty they use the product's default,
	// on all interfaces, which is for a network namespace alone.
	Listen string
	// Patience bounds each wait. It is there to end a test that hangs, not to measure speed.
	Patience time.Duration
}

// NewHost makes a host in a temporary folder, whose nodes listen on loopback.
func NewHost(t testing.TB) *Host {
	t.Helper()
	h := &Host{T: t, Dir: t.TempDir(), Listen: Loopback, Patience: defaultPatience}
	h.must(os.CopyFS(h.Dir, configs.Files))
	return h
}

func (h *Host) must(err error) {
	if h.T.Helper(); err != nil {
		h.T.Fatal(err)
	}
}

// Path is the path of a file in the working folder.
func (h *Host) Path(name string) string { return filepath.Join(h.Dir, name) }

// Write writes a file in the working folder, and gives its name back.
func (h *Host) Write(name, content string) string {
	h.T.Helper()
	h.must(os.WriteFile(h.Path(name), []byte(content), 0o600))
	return name
}

// Read reads a file in the working folder.
func (h *Host) Read(name string) []byte {
	h.T.Helper()
	content, err := os.ReadFile(h.Path(name))
	h.must(err)
	return content
}

// Eventually waits for what no event announces.
func (h *Host) Eventually(what string, reached func() bool) {
	h.T.Helper()
	for deadline := time.Now().Add(h.Patience); !reached(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			h.T.Fatalf("waited in vain for %s", what)
		}
	}
}

// Process is a running command.
type Process struct {
	host           *Host
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// Start starts bbnode with these arguments.
func (h *Host) Start(arguments ...string) *Process {
	h.T.Helper()
	words := slices.Concat(h.Prefix, []string{os.Getenv(binaryVariable)}, arguments)
	p := &Process{host: h, cmd: exec.Command(words[0], words[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = h.Dir, &p.stdout, &p.stderr
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "BBNODE_") })
	p.cmd.Env = slices.Concat(inherited, []string{"XDG_STATE_HOME=" + h.Path("home")}, h.Env)
	dieWithParent(p.cmd)
	h.must(p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Wait reads ProcessState
	}()
	h.T.Cleanup(func() {
		if p.Kill(); h.T.Failed() {
			log := p.Stderr()
			h.T.Logf("%.300s:\n%s", strings.Join(arguments, " "), log[max(0, len(log)-4000):])
		}
	})
	return p
}

// Run runs bbnode to its end.
func (h *Host) Run(arguments ...string) Result {
	h.T.Helper()
	return h.Start(arguments...).Wait()
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited is closed when the process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.host.T.Helper()
	p.host.must(p.cmd.Process.Signal(signal))
}

// Kill ends the process with no chance to clear up, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.host.T.Helper()
	select {
	case <-p.exited:
	case <-time.After(p.host.Patience):
		p.host.T.Fatalf("%.300s has not ended", p.cmd)
	}
	return Result{p.Stdout(), p.Stderr(), p.cmd.ProcessState.ExitCode(), p.host}
}

func (h *Host) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(h.T.Context(), h.Patience)
}

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int

	host *Host
}

// Want fails the test unless the command had that exit code, and each text is on standard error.
func (r Result) Want(code int, texts ...string) Result {
	r.host.T.Helper()
	if r.Code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(r.Stderr, text) }) {
		r.host.T.Fatalf("want exit code %d and %q, got %d and:\n%s", code, texts, r.Code, r.Stderr)
	}
	return r
}

// JSON decodes the standard output of a command that must have succeeded.
func (r Result) JSON(into any) {
	r.host.T.Helper()
	r.host.must(json.Unmarshal([]byte(r.Want(0).Stdout), into))
}

// output is a buffer that can be read while it is written.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}
