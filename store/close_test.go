package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestCloseGivesUpOnAFolderThatWasDeleted(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	check(t, err)
	check(t, os.RemoveAll(dir))
	if err := s.closeWithin(100 * time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not close") {
		t.Errorf("got %v", err)
	}
}

func TestAValueLogThatCannotBeOpenedIsAnError(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	check(t, err)
	check(t, s.Close())
	check(t, os.Mkdir(filepath.Join(dir, dbFolder, "000009.vlog"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, dbFolder, "000009.vlog", "file"), nil, 0o600))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "000009.vlog") {
		t.Errorf("got %v", err)
	}
}
