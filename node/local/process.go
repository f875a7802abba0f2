package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"bbnode/node/admin"
	"bbnode/node/config"
)

const (
	// stopTimeout is how long a node may take to stop, before it is killed. It allows for the
	// last checkpoint of a large model.
	stopTimeout = 30 * time.Second
	// maxCrashText is how much of a crashed node's standard error is reported.
	maxCrashText = 4 << 10
)

// Node is one process of a local swarm.
type Node struct {
	Name, Class string
	// State is its folder.
	State  string
	Client *admin.Client

	cmd   *exec.Cmd
	stdin io.WriteCloser
	// tickets, of the founder, are set once entered is closed.
	tickets               map[string]string
	entered, done, exited chan struct{}
}

// spawn starts a process, which then waits for its order.
func spawn(c config.Config, fail func(error), notify func(admin.Event)) (*Node, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	n := &Node{
		Name: c.Name, Class: c.Class, State: c.State, Client: admin.NewClient(c.State), cmd: exec.Command(binary, Command),
		entered: make(chan struct{}), done: make(chan struct{}), exited: make(chan struct{}),
	}
	crash := new(head)
	n.cmd.Stderr = crash
	if n.stdin, err = n.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	stdout, err := n.cmd.StdoutPipe()
	if err == nil {
		err = n.cmd.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", n.Name, err)
	}
	go func() {
		defer close(n.exited)
		n.listen(stdout, fail, notify)
		_ = n.cmd.Wait() // ProcessState says the same
		fail(fmt.Errorf("%s ended unexpectedly (%v)\n%s", n.Name, n.cmd.ProcessState, bytes.TrimSpace(*crash)))
	}()
	return n, nil
}

// instruct ignores errors: a child that cannot be written to has ended, which spawn reports.
func (n *Node) instruct(o order, job []byte) {
	text, _ := json.Marshal(o)
	_, _ = n.stdin.Write(text)
	_, _ = n.stdin.Write(job)
}

func (n *Node) listen(stdout io.Reader, fail func(error), notify func(admin.Event)) {
	defer io.Copy(io.Discard, stdout) //nolint:errcheck // so that the child never blocks
	for decoder := json.NewDecoder(stdout); ; {
		var r report
		switch err := decoder.Decode(&r); {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			fail(fmt.Errorf("reading the report of %s: %w", n.Name, err))
			return
		case r.Failure != "":
			fail(fmt.Errorf("%s failed: %s", n.Name, r.Failure))
		case r.Entered:
			n.tickets = r.Tickets
			close(n.entered)
		case r.Done:
			close(n.done)
		case r.Event != nil:
			notify(*r.Event)
		}
	}
}

func (n *Node) stop() {
	_ = n.stdin.Close()
	select {
	case <-n.exited:
	case <-time.After(stopTimeout):
		_ = n.cmd.Process.Kill()
		<-n.exited
	}
}

// head keeps the beginning of what is written to it, where Go puts the cause of a crash.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxCrashText-len(*h))]...)
	return len(p), nil
}
