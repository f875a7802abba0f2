package store

import (
	"os"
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
