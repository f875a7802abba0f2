package store

// Badger writes through mapped files, on goroutines of its own, and there a disk that is full is a
// fatal signal instead of an error. So the store keeps it from needing a block that it may not get.
//
//   - A commit goes to a log whose blocks were reserved before. It cannot fault, whenever the disk fills.
//   - A table cannot be reserved, as Badger insists on creating the file. So one is written only
//     straight after a check for room: on opening and closing, and in the commit that finds its log full.
//     For that, Badger's own compactors are off. A disk that loses all the headroom within those
//     milliseconds ends the process as a kill would.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

const (
	// logSize is the size at which Badger leaves a log for the next. The commit that reaches it
	// may add 15% more.
	logSize     = 1 << 20
	logReserve  = logSize + logSize/4
	logSuffix   = ".mem"
	listReserve = 16 << 10 // for Badger's list of tables to grow by; half an entry would damage it
	// looseTables is the number of flushed logs beyond which they are merged with the rest.
	looseTables = 2
)

// checkSpace fails if writing size bytes would leave less than the headroom. A file system that
// cannot tell its free space is taken to have some.
func (s *Store) checkSpace(size int64) error {
	need := uint64(size) + headroom
	if free, err := s.disk.Free(s.dir); err == nil && free < need {
		return fmt.Errorf("%w: %d MiB are free and %d MiB are needed; make room on it", errDiskFull, free>>20, need>>20+1)
	}
	return nil
}

// prepareCommit makes sure of the space that one commit needs. The caller holds s.committing.
func (s *Store) prepareCommit() error {
	if err := s.reserve(); err != nil {
		return explainFull(err)
	}
	if levels := s.db.Levels(); levels[0].NumTables > looseTables {
		var size int64
		for _, level := range levels {
			size += level.Size
		}
		if err := s.checkSpace(size); err != nil {
			return err
		}
		if err := s.db.Flatten(1); err != nil {
			return explainFull(err)
		}
	}
	return s.checkSpace(0)
}

// reserve gives blocks to the log in use, and to the next, which Badger takes for new while it is empty.
func (s *Store) reserve() error {
	folder := filepath.Join(s.dir, dbFolder)
	files, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var log int
	var listSize int64
	for _, file := range files {
		number, notLog := strconv.Atoi(strings.TrimSuffix(file.Name(), logSuffix))
		switch info, err := file.Info(); {
		case err != nil: // Badger has removed it meanwhile
		case file.Name() == badger.ManifestFilename:
			listSize = info.Size()
		case notLog == nil && info.Size() > 0:
			log = max(log, number)
		}
	}
	logPath := func(number int) string { return filepath.Join(folder, fmt.Sprintf("%05d%s", number, logSuffix)) }
	return cmp.Or(
		s.disk.Reserve(logPath(log), logReserve),
		s.disk.Reserve(logPath(log+1), logReserve),
		s.disk.Reserve(filepath.Join(folder, badger.ManifestFilename), listSize+listReserve),
	)
}

// explainFull puts the system's words for a full disk into ours.
func explainFull(err error) error {
	if isDiskFull(err) && !errors.Is(err, errDiskFull) {
		return fmt.Errorf("%w: %w", errDiskFull, err)
	}
	return err
}
