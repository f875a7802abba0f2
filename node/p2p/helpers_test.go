package p2p

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bbnode/engine/role"
)

const (
	loopback = "/ip4/127.0.0.1/tcp/0"
	patience = time.Minute
)

// node is a swarm with the part of the daemon that it needs.
type node struct {
	*Swarm
	t           testing.TB
	config      Config
	job         Job
	edgeHash    [32]byte
	incarnation uint64

	disk  sync.Mutex
	saved []byte
}

// open makes a node that is in no swarm yet. Its identity follows from its name.
func open(t testing.TB, name string, options ...func(*Config)) *node {
	t.Helper()
	n := &node{t: t}
	n.config = Config{Identity: IdentityFromSeed(t.Name() + name), Name: name, Listen: []string{loopback}, Save: func(state []byte) error {
		n.disk.Lock()
		defer n.disk.Unlock()
		n.saved = state
		return nil
	}}
	for _, option := range options {
		option(&n.config)
	}
	var err error
	n.Swarm, err = Open(n.config)
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	return n
}

func listening(addresses ...string) func(*Config) { return func(c *Config) { c.Listen = addresses } }
func through(n *node) func(*Config)               { return func(c *Config) { c.Bootstrap = n.Addresses() } }

// address is where n listens, for a successor to listen there too.
func (n *node) address() string {
	address, _, _ := strings.Cut(n.Addresses()[0], "/p2p/")
	return address
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (n *node) context() context.Context {
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	n.t.Cleanup(cancel)
	return ctx
}

func (n *node) run(job Job) *node {
	n.t.Helper()
	n.job = job
	n.incarnation++
	must(n.t, n.Run(job, n.edgeHash, n.incarnation))
	return n
}

func (n *node) publish(data string) *node {
	n.t.Helper()
	job, err := n.Sign("digest", []byte(data))
	must(n.t, err)
	return n.run(job)
}

func found(t testing.TB, class string, options ...func(*Config)) *node {
	t.Helper()
	n := open(t, "founder", options...)
	must(t, n.Found(class))
	return n.publish("the job")
}

func (n *node) invite(class string) string {
	n.t.Helper()
	ticket, _, err := n.Invite(class, time.Hour)
	must(n.t, err)
	return ticket
}

func (n *node) join(ticket string) *node {
	n.t.Helper()
	job, err := n.Join(n.context(), ticket)
	must(n.t, err)
	return n.run(job)
}

// kill stops n without a goodbye.
func (n *node) kill() {
	must(n.t, n.net.swarm.Close())
	must(n.t, n.Close())
}

// copy opens a node with n's identity and saved state.
func (n *node) copy(options ...func(*Config)) (*node, Job, error) {
	n.t.Helper()
	n.disk.Lock()
	saved := n.saved
	n.disk.Unlock()
	next := open(n.t, n.config.Name, options...)
	next.incarnation = n.incarnation
	job, err := next.Resume(saved, n.job.Data, n.job.Seal)
	return next, job, err
}

func (n *node) restart(options ...func(*Config)) *node {
	n.t.Helper()
	next, job, err := n.copy(options...)
	must(n.t, err)
	return next.run(job)
}

// until waits for a condition that uses n's public methods.
func (n *node) until(what string, reached func() bool) {
	n.t.Helper()
	ctx := n.context()
	for {
		n.mu.Lock()
		moved := n.moved
		n.mu.Unlock()
		if reached() {
			return
		}
		select {
		case <-moved:
		case <-ctx.Done():
			n.t.Fatalf("%s never saw %s\npeers: %+v\nwarnings: %+v", n.config.Name, what, n.Peers(), n.Warnings())
		}
	}
}

// sees waits until n's view is exactly the others among nodes.
func (n *node) sees(nodes ...*node) {
	n.t.Helper()
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(other *node) bool { return other == n })
	n.until("the expected view", func() bool {
		view := n.View()
		return len(view) == len(nodes) && !slices.ContainsFunc(nodes, func(other *node) bool {
			return !slices.ContainsFunc(view, func(m role.Member) bool { return m.ID == other.ID() && m.Incarnation == other.incarnation })
		})
	})
}

func converge(nodes ...*node) {
	nodes[0].t.Helper()
	for _, n := range nodes {
		n.sees(nodes...)
	}
}

func (n *node) warns(kind, text string) {
	n.t.Helper()
	n.until("the warning "+kind+" with "+text, func() bool {
		return slices.ContainsFunc(n.Warnings(), func(w Warning) bool { return w.Kind == kind && strings.Contains(w.Text, text) })
	})
}

func (n *node) peer(other *node) Peer {
	peers := n.Peers()
	if i := slices.IndexFunc(peers, func(p Peer) bool { return p.ID == other.ID() }); i >= 0 {
		return peers[i]
	}
	return Peer{}
}

// trio is a founder and two members of one ticket, who all see each other.
func trio(t testing.TB) (founder, a, b *node, ticket string) {
	t.Helper()
	founder = found(t, "peer")
	ticket = founder.invite("peer")
	a, b = open(t, "a").join(ticket), open(t, "b").join(ticket)
	converge(founder, a, b)
	return founder, a, b, ticket
}
