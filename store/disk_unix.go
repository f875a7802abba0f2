//go:build unix

package store

import (
	"errors"

	"golang.org/x/sys/unix"
)

func (osDisk) Free(folder string) (uint64, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(folder, &fs); err != nil {
		return 0, err
	}
	if fs.Blocks == 0 {
		return 0, errors.ErrUnsupported // some FUSE and memory file systems report no sizes
	}
	return uint64(fs.Bavail) * uint64(fs.Bsize), nil //nolint:unconvert // the fields' types differ by platform
}

func isDiskFull(err error) bool { return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) }
