package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"google.golang.org/protobuf/proto"
)

// openDatabase opens Badger for a few megabytes of small values. The caller holds the folder's lock.
func openDatabase(dir string) (*badger.DB, error) {
	if err := removeEmptyLogs(dir); err != nil {
		return nil, err
	}
	return badger.Open(badger.DefaultOptions(dir).
		WithSyncWrites(true).
		WithMemTableSize(logSize).
		WithNumMemtables(2).
		WithBaseTableSize(1 << 20).
		WithBaseLevelSize(4 << 20).
		WithNumLevelZeroTables(looseTables).
		WithNumCompactors(0).              // see space.go
		WithValueThreshold(2 * maxInline). // nothing goes to the value log, whose space never comes back
		WithValueLogFileSize(1 << 20).
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithBypassLockGuard(true).
		WithLogger(nil))
}

// removeEmptyLogs removes the log that was reserved, and any that a kill left half made or half
// deleted: Badger refuses to open a folder with an empty one.
func removeEmptyLogs(dir string) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if ext := filepath.Ext(file.Name()); ext != logSuffix && ext != ".vlog" {
			continue
		}
		if info, statErr := file.Info(); statErr == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

// entry is a write to the database. A nil value deletes the key.
type entry struct {
	key   string
	value []byte
}

// commit writes all the entries or none, with one sync.
func (s *Store) commit(entries ...entry) error {
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := s.prepareCommit(); err != nil {
		return err
	}
	txn := s.db.NewTransaction(true)
	defer txn.Discard()
	for _, e := range entries {
		var err error
		if e.value == nil {
			err = txn.Delete([]byte(e.key))
		} else {
			err = txn.Set([]byte(e.key), e.value)
		}
		if err != nil {
			return err
		}
	}
	return s.disk.Commit(txn)
}

// get gives nil for an absent key.
func (s *Store) get(key string) (value []byte, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err == nil {
			value, err = item.ValueCopy([]byte{})
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	}
	return value, err
}

// getMessage reports whether the key is there.
func (s *Store) getMessage(key string, m proto.Message) (bool, error) {
	value, err := s.get(key)
	if value == nil || err != nil {
		return false, err
	}
	return true, unmarshal(value, m)
}

// scan decodes the value of each key with that prefix into m, and calls visit.
func (s *Store) scan(prefix string, m proto.Message, visit func()) error {
	return s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			if err := it.Item().Value(func(value []byte) error { return unmarshal(value, m) }); err != nil {
				return err
			}
			visit()
		}
		return nil
	})
}

// messageEntry is never a deletion, even for a message of no bytes.
func messageEntry(key string, m proto.Message) (entry, error) {
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, m)
	return entry{key, value}, err
}

func unmarshal(data []byte, m proto.Message) error {
	if err := proto.Unmarshal(data, m); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return nil
}
