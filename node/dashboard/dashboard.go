// Package dashboard serves a read-only page about one node, on loopback.
//
// The page's files are the same for everyone. What it shows comes from the admin API, for requests
// that carry the server's random token. The token travels in the fragment of the page's address
// and then in a header; a cookie would also be sent to other users' ports on the same host.
package dashboard

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

//go:embed page
var files embed.FS

// policy lets the page load only its own files, and forbids it to turn a string into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Server is a dashboard that has its port.
type Server struct {
	// URL opens the page. Whoever has it can read the dashboard, until the server ends.
	URL string

	listener net.Listener
	handler  http.Handler
}

// Listen takes a port of 127.0.0.1, or any free one for 0. The daemon is reached through admin,
// which is an admin client's transport.
func Listen(port uint16, admin http.RoundTripper) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("opening the dashboard's port: %w; choose another with --port", err)
	}
	page, _ := fs.Sub(files, "page") // the name is valid
	token, mux := rand.Text(), http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	for _, name := range []string{"status", "peers", "history", "events", "program"} {
		mux.Handle("GET /v1/"+name, requireToken(token, passOn(name, admin)))
	}
	return &Server{fmt.Sprintf("http://%s/#%s", listener.Addr(), token), listener, confine(mux)}, nil
}

// Serve answers until ctx ends. It outlives a restart of the daemon.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s.handler, ReadTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// confine refuses a request that a browser sent here for another site's name, and tells the
// browser to share the answer with no other site. Any port will do, for the sake of tunnels.
func confine(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		host := (&url.URL{Host: r.Host}).Hostname()
		if ip, _ := netip.ParseAddr(host); host != "localhost" && !ip.IsLoopback() {
			http.Error(w, "The dashboard answers only to localhost and loopback addresses.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "Open the whole address that `bbnode dashboard` printed; it changes at each start.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// passOn asks the daemon for one resource. Of the browser's request it keeps only the parameter
// "from", so that the page cannot make the daemon wait or hash its model.
func passOn(name string, admin http.RoundTripper) http.Handler {
	return &httputil.ReverseProxy{
		Transport: admin,
		Rewrite: func(r *httputil.ProxyRequest) {
			query := url.Values{"hash": {"false"}, "from": {r.In.URL.Query().Get("from")}}
			r.Out.URL = &url.URL{Scheme: "http", Host: "bbnode", Path: "/v1/" + name, RawQuery: query.Encode()}
			r.Out.Header = http.Header{}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "The daemon does not answer. The page will catch up when it does.", http.StatusBadGateway)
		},
	}
}
