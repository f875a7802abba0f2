package store

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func (osDisk) Reserve(path string, size int64) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	for {
		switch err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, 0, size); {
		case err == nil, errors.Is(err, errors.ErrUnsupported): // there the headroom has to do
			return nil
		case !errors.Is(err, unix.EINTR):
			return &fs.PathError{Op: "reserve space for", Path: path, Err: err}
		}
	}
}
