package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// SocketName is the socket's name in the state folder.
const SocketName = "admin.sock"

// maxSocketPath is the longest path of a Unix socket on any supported system.
const maxSocketPath = 103

// Listen opens the socket of a state folder, in place of one that a dead daemon left. Closing the
// listener removes it.
func Listen(dir string) (net.Listener, error) {
	if conn, err := dial(context.Background(), dir); err == nil {
		_ = conn.Close()
		return nil, fmt.Errorf("the state folder %s is in use: another daemon runs there; stop it with `bbnode stop`, or give this node its own --state", dir)
	}
	path := filepath.Join(dir, SocketName)
	_ = os.Remove(path) // if that fails, so does listening, with the better message
	listener, err := viaShortPath(dir, func(short string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
	})
	if err != nil {
		return nil, fmt.Errorf("opening the admin socket in %s: %w", dir, err)
	}
	listener.SetUnlinkOnClose(false)
	// Only the first Close removes the name: by the second it may be another daemon's.
	s := socket{listener, sync.OnceValue(func() error { return errors.Join(os.Remove(path), listener.Close()) })}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

type socket struct {
	net.Listener
	close func() error
}

func (s socket) Close() error { return s.close() }

func dial(ctx context.Context, dir string) (net.Conn, error) {
	return viaShortPath(dir, func(path string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	})
}

// viaShortPath reaches the socket of a folder whose path is too long through a temporary link.
func viaShortPath[T any](dir string, use func(path string) (T, error)) (result T, err error) {
	if path := filepath.Join(dir, SocketName); len(path) <= maxSocketPath {
		return use(path)
	}
	base := os.TempDir()
	if len(base) > maxSocketPath/2 && runtime.GOOS != "windows" {
		base = "/tmp"
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return result, err
	}
	private, err := os.MkdirTemp(base, "bbnode")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "s")
	if err := os.Symlink(dir, link); err != nil {
		return result, err
	}
	return use(filepath.Join(link, SocketName))
}
