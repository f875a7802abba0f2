package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"bbnode/node/admin"
	"bbnode/node/metrics"
)

// adminSocket serves the admin API. A joiner opens it before it has a job to check, so that status
// can say what it waits for; if it gets no further, the socket leaves no trace.
type adminSocket struct {
	listener net.Listener
	server   *http.Server
	// metrics is nil unless they are served on TCP too.
	metrics *metrics.Server
	// made has the folders that did not exist before, innermost first.
	made []string
}

func (a *adminSocket) open(dir string, n *Node) (err error) {
	for missing := dir; missing != filepath.Dir(missing); missing = filepath.Dir(missing) {
		if _, err := os.Stat(missing); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		a.made = append(a.made, missing)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("making the state folder: %w; name another with --state", err)
	}
	if a.listener, err = admin.Listen(dir); err != nil {
		return err
	}
	mux, measured := admin.Handler(n), metrics.Handler(n)
	mux.Handle(metrics.Route, measured)
	if address := n.options.Metrics; address != "" {
		if a.metrics, err = metrics.Listen(address, measured); err != nil {
			return err
		}
		n.journal.add(admin.Event{Kind: EventNote, Text: "serving metrics at http://" + a.metrics.Address + "/metrics"})
	}
	a.server = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go a.server.Serve(a.listener) //nolint:errcheck // it ends with its listener
	return nil
}

// stopListening frees the socket's name for the next daemon; calls under way go on.
func (a *adminSocket) stopListening() {
	if a.listener != nil {
		_ = a.listener.Close()
	}
	if a.metrics != nil {
		_ = a.metrics.Close()
	}
	for _, dir := range a.made {
		_ = os.Remove(dir) // only if it is still empty
	}
}

// finish lets the calls under way end.
func (a *adminSocket) finish() {
	if a.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	_ = a.server.Shutdown(ctx)
	_ = a.server.Close()
}
