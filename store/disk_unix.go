//go:build unix

package store

import (
	"errors"
	"fmt"
	"os/user"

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

// checkOwner keeps root out of another user's database. Even a reader makes files there, which that
// user could then not open.
func checkOwner(folder string) error {
	var stat unix.Stat_t
	if unix.Geteuid() != 0 || unix.Stat(folder, &stat) != nil || stat.Uid == 0 {
		return nil
	}
	name := fmt.Sprintf("'#%d'", stat.Uid)
	if owner, err := user.LookupId(fmt.Sprint(stat.Uid)); err == nil {
		name = owner.Username
	}
	return fmt.Errorf("it belongs to another user; run this command with `sudo -u %s`", name)
}
