package store

import (
	"bytes"
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sys/unix"
)

// reservingDisk checks, after each commit, that every log has its blocks: also the one that Badger
// has only begun within that commit.
type reservingDisk struct {
	osDisk
	t    *testing.T
	dir  string
	logs map[string]bool
}

func (d reservingDisk) Commit(txn *badger.Txn) error {
	err := txn.Commit()
	logs, _ := filepath.Glob(filepath.Join(d.dir, dbFolder, "*"+logSuffix))
	for _, log := range logs {
		var file syscall.Stat_t
		if syscall.Stat(log, &file) == nil && file.Size > 0 && file.Blocks > 0 { // or it is being removed
			if d.logs[log] = true; file.Blocks*512 < logReserve {
				d.t.Errorf("%s has only %d blocks", log, file.Blocks)
			}
		}
	}
	return err
}

func TestLogsHaveTheirBlocksAndTablesAreMerged(t *testing.T) {
	d := reservingDisk{t: t, dir: t.TempDir(), logs: map[string]bool{}}
	probe, err := unix.Open(filepath.Join(d.dir, "probe"), unix.O_WRONLY|unix.O_CREAT, 0o600)
	check(t, err)
	defer unix.Close(probe)
	if errors.Is(unix.Fallocate(probe, unix.FALLOC_FL_KEEP_SIZE, 0, 1), errors.ErrUnsupported) {
		t.Skip("this file system reserves no blocks")
	}

	s, err := open(d.dir, d)
	check(t, err)
	var record []byte
	for i := 0; len(d.logs) < 20; i++ {
		record = bytes.Repeat([]byte{byte(i)}, maxInline)
		check(t, s.Put(map[Record][]byte{Admission: record}))
	}
	if tables := len(s.db.Tables()); tables > 8 {
		t.Errorf("one record takes %d tables", tables)
	}
	expectRecord(t, reopen(t, s), Admission, record)
}
