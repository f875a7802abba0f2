package nodetest

import (
	"context"
	"slices"
	"strings"

	"bbnode/node/admin"
)

// Node is a daemon with its state folder. Its Process is that of its latest start.
type Node struct {
	*Process
	Name, State string
	// Client calls the daemon directly, which works from outside its network namespace too.
	Client *admin.Client
}

// Node starts `bbnode run` with that name, in the folder of that name, with more arguments. It does
// not wait for the daemon.
func (h *Host) Node(name string, arguments ...string) *Node {
	h.T.Helper()
	if h.Listen != "" && !slices.Contains(arguments, "--listen") {
		arguments = append(slices.Clone(arguments), "--listen", h.Listen)
	}
	n := &Node{Name: name, State: h.Path(name), Client: admin.NewClient(h.Path(name))}
	n.Process = h.Start(append([]string{"run", "--state", n.State, "--name", name}, arguments...)...)
	return n
}

// Resume starts a daemon that has ended again, with only --state and these arguments.
func (n *Node) Resume(arguments ...string) *Node {
	n.host.T.Helper()
	n.Process = n.host.Start(append([]string{"run", "--state", n.State}, arguments...)...)
	return n
}

// Command runs a command that concerns the node.
func (n *Node) Command(arguments ...string) Result {
	n.host.T.Helper()
	return n.host.Run(append(slices.Clone(arguments), "--state", n.State)...)
}

// Invite waits until the node has its job, and gives a ticket.
func (n *Node) Invite(arguments ...string) string {
	n.host.T.Helper()
	n.Until("a job", func(s admin.Status) bool { return s.State != admin.Joining })
	return strings.TrimSpace(n.Command(append([]string{"invite"}, arguments...)...).Want(0).Stdout)
}

// Status is the status of a daemon that must be running.
func (n *Node) Status() admin.Status {
	n.host.T.Helper()
	ctx, cancel := n.host.context()
	defer cancel()
	status, err := n.Client.Status(ctx)
	n.host.must(err)
	return status
}

// Await waits for a state. It fails the test if the node fails or exits instead.
func (n *Node) Await(state string) admin.Status {
	n.host.T.Helper()
	ctx, cancel := n.host.context()
	defer cancel()
	go cancelOn(ctx, n.exited, cancel)
	status, err := n.Client.Await(ctx, state)
	if err != nil || status.State == admin.Failed && state != admin.Failed {
		n.host.T.Fatalf("%s is not %s: %v %s", n.Name, state, err, status.Error)
	}
	return status
}

func cancelOn(ctx context.Context, event <-chan struct{}, cancel func()) {
	select {
	case <-event:
		cancel()
	case <-ctx.Done():
	}
}

// Until waits for a status, without the model's hash, that meets a condition. It fails the test if
// the node exits first.
func (n *Node) Until(what string, reached func(admin.Status) bool) (status admin.Status) {
	n.host.T.Helper()
	ctx, cancel := n.host.context()
	defer cancel()
	n.host.Eventually(n.Name+": "+what, func() bool {
		var err error
		if status, err = n.Client.Glance(ctx); err == nil && reached(status) {
			return true
		}
		select {
		case <-n.exited:
			n.host.T.Fatalf("%s exited while the test waited for %s", n.Name, what)
		default:
		}
		return false
	})
	return status
}

// Stop stops the daemon with `bbnode stop`, and gives its result.
func (n *Node) Stop() Result {
	n.host.T.Helper()
	n.Command("stop").Want(0)
	return n.Wait()
}
