package store

import (
	"errors"

	"golang.org/x/sys/windows"
)

func (osDisk) Free(folder string) (free uint64, err error) {
	path, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &free, nil, nil)
	}
	return free, err
}

func isDiskFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL)
}

// checkOwner has nothing to check where new files take the rights of their folder.
func checkOwner(string) error { return nil }
