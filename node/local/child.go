package local

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"bbnode/engine/role"
	"bbnode/node"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
	"bbnode/node/p2p"
)

// Command is the argument with which a binary must call [Serve].
const Command = "local-node"

// order is what a child reads on standard input, as JSON. The founder's job follows it, raw.
type order struct {
	Config config.Config
	// State and Ticket are here because a Config's JSON leaves them out.
	State, Ticket string
	Identity      p2p.Identity
	JobSize       int
	// Invite lists the classes that the founder makes tickets for.
	Invite []string
	// Temporary folders are removed by the child, for its parent may have been killed.
	Temporary bool
}

// report is a line of JSON on a child's standard output.
type report struct {
	Entered bool              `json:",omitempty"`
	Tickets map[string]string `json:",omitempty"`
	Event   *admin.Event      `json:",omitempty"`
	Done    bool              `json:",omitempty"`
	Failure string            `json:",omitempty"`
}

// Serve is the life of one node of a local swarm. It lasts until in is closed, which the system
// does however the parent ends.
func Serve(ctx context.Context, in io.Reader, out io.Writer, components []role.Component) {
	var mu sync.Mutex
	tell := func(r report) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(out).Encode(r) // if the parent has gone, in has ended too
	}
	if err := serve(ctx, in, tell, components); err != nil {
		tell(report{Failure: err.Error()})
	}
}

func serve(ctx context.Context, in io.Reader, tell func(report), components []role.Component) error {
	var o order
	decoder := json.NewDecoder(in)
	if err := decoder.Decode(&o); err != nil {
		return err
	}
	if o.Temporary {
		defer removeFolder(o.State)
	}
	options := node.Options{Config: o.Config, Components: components, Identity: o.Identity}
	options.State, options.Join, options.AllowDataExport = o.State, o.Ticket, true
	if o.JobSize > 0 {
		data := make([]byte, o.JobSize)
		_, err := io.ReadFull(io.MultiReader(decoder.Buffered(), in), data)
		if err == nil {
			options.Loaded, err = job.Decode(data, job.Options{Components: components})
		}
		if err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, in)
		cancel()
	}()

	n, err := node.Start(ctx, options)
	if err != nil {
		return err
	}
	entered := report{Entered: true, Tickets: map[string]string{}}
	for _, class := range o.Invite {
		invitation, err := n.Invite(class, admin.DefaultValidity)
		if err != nil {
			cancel()
			return errors.Join(err, n.Wait())
		}
		entered.Tickets[class] = invitation.Ticket
	}
	tell(entered)
	relay(ctx, n, tell)
	return n.Wait()
}

// removeFolder removes a node's temporary folder, and the swarm's if this node is its last.
func removeFolder(state string) {
	root := filepath.Dir(state)
	_ = os.RemoveAll(state)
	if left, _ := os.ReadDir(root); len(left) == 0 || len(left) == 1 && left[0].Name() == dataFolder {
		_ = os.RemoveAll(root)
	}
}

// relay tells the parent of the node's notes and warnings, and of how it ends.
func relay(ctx context.Context, n *node.Node, tell func(report)) {
	go func() {
		if n.Await(ctx, admin.Done) != nil {
			return
		}
		status := n.Status()
		tell(report{Done: status.State == admin.Done, Failure: status.Error})
	}()
	for event := range n.Events(ctx, true) {
		if event.Kind == node.EventNote || event.Warning && event.Kind != node.EventState && event.Kind != p2p.KindLoopback {
			tell(report{Event: &event})
		}
	}
}
