// Package store is what a node keeps on disk: named records, the history of its rounds, and
// checkpoints.
//
// A state folder holds
//
//	lock     held by the one process that has the folder open
//	db/      Badger, with synced writes: small records, history, the manifests of checkpoints
//	blobs/   files that are written once: tensors and large records, under checksums
//
// A blob is synced before the transaction that points to it, and removed only after one that no
// longer does. So whatever a call has reported as written survives a kill at any moment, and a call
// that fails leaves the earlier state whole.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/gofrs/flock"
)

// Format is the version of the state folders that this package writes, and the newest it reads.
const Format = 1

// The limits of a store.
const (
	// maxHistory is the number of rounds that the history goes back.
	maxHistory = 100_000
	// headroom is the free space, in bytes, below which a disk counts as full.
	headroom = 16 << 20

	maxInline = 64 << 10 // a larger record becomes a blob
	minShared = 32 << 10 // a smaller tensor is written anew with each checkpoint

	closeTimeout = 10 * time.Second
)

// The errors that a caller may want to tell apart, with [errors.Is].
var (
	ErrInUse   = errors.New("another process has it open")
	ErrDamaged = errors.New("it is damaged")
)

var (
	errNewerFormat = errors.New("a newer bbnode wrote it")
	errDiskFull    = errors.New("the disk is full")
)

const (
	lockFile   = "lock"
	dbFolder   = "db"
	blobFolder = "blobs"

	formatKey      = "format"
	incarnationKey = "incarnation"
	manifestsKey   = "checkpoints"
	recordPrefix   = "record/"
	roundPrefix    = "round/"
)

// Store is an open state folder. It is safe for concurrent use, and small records do not wait for
// a checkpoint.
type Store struct {
	dir  string
	lock *flock.Flock
	db   *badger.DB
	disk disk

	counter    sync.Mutex // held while the incarnation is raised
	committing sync.Mutex // held from the reservation of space to the commit that uses it

	// blobs is held while blobs are read, written or pruned, and guards the rest.
	blobs sync.Mutex
	// written says where the large tensors of the newest checkpoint are.
	written placement
	// damaged has the checkpoints that Load has skipped, by the blob of their contents.
	damaged map[uint64]bool
}

// Used reports whether a store has ever been opened in dir. It creates nothing.
func Used(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, dbFolder, badger.ManifestFilename))
	return err == nil
}

// Open opens the state folder dir, and makes it if need be. Only its owner can read what is stored.
func Open(dir string) (*Store, error) { return open(dir, osDisk{}) }

func open(dir string, d disk) (*Store, error) {
	s := &Store{dir: dir, disk: d, lock: flock.New(filepath.Join(dir, lockFile)), damaged: map[uint64]bool{}}
	if err := s.open(); err != nil {
		_ = s.Close() // the first error says more
		return nil, fmt.Errorf("cannot open the state folder %s: %w", dir, explainFull(err))
	}
	return s, nil
}

func (s *Store) open() error {
	if err := checkOwner(filepath.Join(s.dir, dbFolder)); err != nil {
		return err
	}
	for _, folder := range []string{dbFolder, blobFolder} {
		if err := os.MkdirAll(filepath.Join(s.dir, folder), 0o700); err != nil {
			return err
		}
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return ErrInUse
	}
	err := s.checkSpace(0)
	if err != nil {
		return err
	}
	db, err := openDatabase(filepath.Join(s.dir, dbFolder))
	if err != nil {
		return err // Badger may give a half-made database with it, which cannot be closed
	}
	s.db = db
	if err := s.checkFormat(); err != nil {
		return err
	}
	s.prune()
	return nil
}

func (s *Store) checkFormat() error {
	format, err := s.number(formatKey)
	switch {
	case err != nil:
		return err
	case format > Format:
		return fmt.Errorf("%w, in format %d, and this one reads up to format %d; upgrade bbnode", errNewerFormat, format, Format)
	case format == 0:
		for _, folder := range []string{filepath.Join(s.dir, dbFolder), s.dir} {
			if err := s.disk.SyncFolder(folder); err != nil {
				return err
			}
		}
		return s.setNumber(formatKey, Format)
	}
	return nil
}

// Close releases the folder. All that was written is durable already.
func (s *Store) Close() error { return s.closeWithin(closeTimeout) }

func (s *Store) closeWithin(limit time.Duration) error {
	s.blobs.Lock()
	defer s.blobs.Unlock()
	// Closing Badger writes a table. On a full disk it is left as a kill would leave it.
	if s.db == nil || errors.Is(s.checkSpace(0), errDiskFull) {
		return s.lock.Unlock()
	}
	// If that table cannot be made, Badger tries for ever. The folder stays locked while it does.
	closed := make(chan error, 1)
	go func() { closed <- errors.Join(s.db.Close(), s.lock.Unlock()) }()
	select {
	case err := <-closed:
		return err
	case <-time.After(limit):
		return fmt.Errorf("the state folder %s did not close within %v; see that it is still there and can be written", s.dir, limit)
	}
}

// NextIncarnation gives a number that is higher than any that it gave before for this folder. It
// is at least the clock's seconds, so that a folder restored from a backup does not fall behind
// what the swarm remembers.
func (s *Store) NextIncarnation() (uint64, error) {
	s.counter.Lock()
	defer s.counter.Unlock()
	last, err := s.number(incarnationKey)
	next := max(last+1, uint64(max(0, time.Now().Unix())))
	if err == nil {
		err = s.setNumber(incarnationKey, next)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot record this start in %s: %w", s.dir, err)
	}
	return next, nil
}

// number is 0 if the key is absent.
func (s *Store) number(key string) (uint64, error) {
	text, err := s.get(key)
	if text == nil {
		return 0, err
	}
	return strconv.ParseUint(string(text), 10, 64)
}

func (s *Store) setNumber(key string, n uint64) error {
	return s.commit(entry{key, strconv.AppendUint(nil, n, 10)})
}
