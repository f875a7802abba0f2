package store

import (
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/dgraph-io/badger/v4"
)

// disk is the calls that may fail while a store is open. Tests fail each in turn.
type disk interface {
	Create(path string) (blobWriter, error)
	Open(path string) (blobReader, error)
	Remove(path string) error
	List(folder string) ([]os.DirEntry, error)
	SyncFolder(folder string) error
	// Free is the number of bytes that can still be written.
	Free(folder string) (uint64, error)
	// Reserve gives a file, which it makes if need be, the blocks for size bytes, and leaves its length.
	Reserve(path string, size int64) error
	Commit(*badger.Txn) error
}

type blobWriter interface {
	io.WriteCloser
	Sync() error
}

type blobReader interface {
	io.ReaderAt
	io.Closer
}

type osDisk struct{}

func (osDisk) Create(path string) (blobWriter, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (osDisk) Open(path string) (blobReader, error)      { return os.Open(path) }
func (osDisk) Remove(path string) error                  { return os.Remove(path) }
func (osDisk) List(folder string) ([]os.DirEntry, error) { return os.ReadDir(folder) }
func (osDisk) Commit(txn *badger.Txn) error              { return txn.Commit() }

func (osDisk) SyncFolder(folder string) error {
	if runtime.GOOS == "windows" {
		return nil // it has no such call
	}
	f, err := os.Open(folder)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
