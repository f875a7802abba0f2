package p2p

import (
	"bufio"
	"context"
	"net"
	"sync"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/sec"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
)

// bulkTLS is libp2p's TLS with fewer system calls. Go's TLS makes one for each record of 16 KiB, in
// both directions, and they cost more than the cipher. The records themselves are the same.
type bulkTLS struct{ sec.SecureTransport }

func newBulkTLS(id protocol.ID, key crypto.PrivKey, muxers []upgrader.StreamMuxer) (sec.SecureTransport, error) {
	transport, err := tls.New(id, key, muxers)
	return bulkTLS{transport}, err
}

func (t bulkTLS) SecureInbound(ctx context.Context, conn net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureInbound, conn, id)
}

func (t bulkTLS) SecureOutbound(ctx context.Context, conn net.Conn, id peer.ID) (sec.SecureConn, error) {
	return secure(ctx, t.SecureTransport.SecureOutbound, conn, id)
}

type handshake func(context.Context, net.Conn, peer.ID) (sec.SecureConn, error)

func secure(ctx context.Context, shake handshake, conn net.Conn, id peer.ID) (sec.SecureConn, error) {
	below := &socket{Conn: conn}
	secured, err := shake(ctx, below, id)
	if err != nil {
		return nil, err
	}
	return &bulkConn{secured, below}, nil
}

// bulkConn is above TLS. Only the multiplexer writes to it, from one goroutine.
type bulkConn struct {
	sec.SecureConn
	below *socket
}

// Write sends all the records that p becomes at once.
func (c *bulkConn) Write(p []byte) (int, error) {
	if len(p) <= tlsRecord {
		return c.SecureConn.Write(p)
	}
	c.below.gather()
	n, err := c.SecureConn.Write(p)
	if flushErr := c.below.flush(); err == nil {
		err = flushErr
	}
	return n, err
}

// Close leaves out TLS's last word, which would wait five seconds for a peer that has stopped
// reading. The multiplexer has said its own.
func (c *bulkConn) Close() error { return c.below.Close() }

// A connection has these only while it is busy, so an idle one costs no memory for them.
var (
	socketReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, socketBuffer) }}
	socketWriters = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, socketBuffer) }}
)

// socket is below TLS.
type socket struct {
	net.Conn
	// in is set while the socket seems to have more than TLS asks for.
	in *bufio.Reader
	// mu guards out, since TLS also writes when it reads.
	mu  sync.Mutex
	out *bufio.Writer
}

func (s *socket) Read(p []byte) (n int, err error) {
	if s.in == nil {
		if n, err = s.Conn.Read(p); n == len(p) {
			s.in = socketReaders.Get().(*bufio.Reader)
			s.in.Reset(s.Conn)
		}
		return n, err
	}
	if n, err = s.in.Read(p); n < len(p) && s.in.Buffered() == 0 {
		s.in.Reset(nil)
		socketReaders.Put(s.in)
		s.in = nil
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil {
		return s.out.Write(p)
	}
	return s.Conn.Write(p)
}

// gather holds writes back until flush.
func (s *socket) gather() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.out = socketWriters.Get().(*bufio.Writer)
	s.out.Reset(s.Conn)
}

func (s *socket) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.out.Flush()
	s.out.Reset(nil)
	socketWriters.Put(s.out)
	s.out = nil
	return err
}
