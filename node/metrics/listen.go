package metrics

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
)

// The limits of the TCP port, which strangers may reach.
const (
	maxConnections = 32
	maxHeader      = 8 << 10
	timeout        = 30 * time.Second
)

// Server serves metrics on TCP, and nothing else of the admin API.
type Server struct {
	io.Closer
	// Address is where it listens.
	Address string
}

// Listen serves a [Handler] on HOST:PORT until the result is closed.
func Listen(address string, handler http.Handler) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("opening the port of --metrics: %w; give a free HOST:PORT such as 127.0.0.1:9747", err)
	}
	mux := http.NewServeMux()
	mux.Handle(Route, handler)
	server := &http.Server{Handler: mux, MaxHeaderBytes: maxHeader, ReadTimeout: timeout, WriteTimeout: timeout}
	go server.Serve(netutil.LimitListener(listener, maxConnections)) //nolint:errcheck // it ends when it is closed
	return &Server{server, listener.Addr().String()}, nil
}
