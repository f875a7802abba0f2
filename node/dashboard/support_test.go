package dashboard_test

import (
	"context"
	"iter"
	"net/http"
	"slices"
	"sync"
	"testing"

	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/dashboard"
)

// markup runs a script if a page takes it for anything but text.
const markup = `</td><img src=x onerror="document.title='owned'">`

// scripted is a node that shows what a test gives it. Any call that would change a node panics.
type scripted struct {
	admin.Node
	status  admin.Status
	peers   []admin.Peer
	history []admin.Round
	events  []admin.Event
	program *ir.Compiled
}

func (s *scripted) Status() admin.Status            { return s.status }
func (s *scripted) Peers() []admin.Peer             { return s.peers }
func (s *scripted) History() ([]admin.Round, error) { return s.history, nil }
func (s *scripted) Program() *ir.Compiled           { return s.program }

func (s *scripted) Events(context.Context, bool) iter.Seq[admin.Event] {
	return slices.Values(s.events)
}

// daemon serves a scripted node on an admin socket, and notes what it is asked.
type daemon struct {
	mu    sync.Mutex
	node  scripted
	asked []string
	stop  func() error
	// url is that of its dashboard.
	url string
}

func serve(t *testing.T, node scripted) *daemon {
	t.Helper()
	dir := t.TempDir()
	listener, err := admin.Listen(dir)
	must(t, err)
	d := &daemon{node: node}
	api := admin.Handler(&d.node)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.asked = append(d.asked, r.Method+" "+r.URL.String()+r.Header.Get("Authorization"))
		api.ServeHTTP(w, r)
	})}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	d.stop = server.Close

	page, err := dashboard.Listen(0, admin.NewClient(dir).Transport())
	must(t, err)
	d.url = page.URL
	ended := make(chan error)
	go func() { ended <- page.Serve(t.Context()) }()
	t.Cleanup(func() {
		must(t, d.stop())
		must(t, <-ended)
	})
	return d
}

// requests gives what the daemon has been asked since the last call.
func (d *daemon) requests() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	asked := d.asked
	d.asked = nil
	return asked
}

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}
