//go:build faults

package faults

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"bbnode/node/admin"
	"bbnode/store"
)

// warnsOf holds for a status with a warning that has all the texts.
func warnsOf(texts ...string) func(admin.Status) bool {
	return func(s admin.Status) bool {
		return slices.ContainsFunc(s.Warnings, func(warning string) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(warning, text) })
		})
	}
}

func TestADamagedCheckpointGivesWayToTheOneBefore(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "fedavg", endless).startAll()
	for name, damage := range map[string]func(path string, data []byte) error{
		"a flipped bit": func(path string, data []byte) error { data[len(data)/2] ^= 1; return os.WriteFile(path, data, 0o600) },
		"cut short":     func(path string, data []byte) error { return os.Truncate(path, int64(len(data)-1)) },
		"missing":       func(path string, _ []byte) error { return os.Remove(path) },
	} {
		spoil := func(dir, blob string) {
			data, err := os.ReadFile(filepath.Join(dir, blob))
			check(t, errors.Join(err, damage(filepath.Join(dir, blob), data)))
		}
		s.advance(5)
		for _, n := range s.nodes { // without clients, the server stays at the round that it resumes
			n.Stop().Want(0)
		}
		server := s.nodes[0]
		newest, _ := onDisk(t, server, nil)
		var before int64
		names := blobs(server)
		i := slices.IndexFunc(names, func(blob string) bool {
			before, _ = onDisk(t, server, func(dir string) { spoil(dir, blob) })
			return before != newest
		})
		if i < 0 || before <= 0 || before > newest {
			t.Fatalf("%s: round %d gave way to round %d", name, newest, before)
		}
		spoil(server.State, names[i])

		server = s.start(0)
		if status := opened(server); status.Round != before || status.SavedRound != before {
			t.Fatalf("%s: want round %d, got %+v", name, before, status)
		}
		s.Eventually("a warning of the damage", func() bool {
			return strings.Contains(server.Stderr(), fmt.Sprint("cannot read the checkpoint of round ", newest))
		})
		s.start(1)
		s.start(2)
	}
	s.finish()
}

// smallDisk makes a folder that is a disk of 32 MiB.
func smallDisk(t *testing.T, folder string) string {
	check(t, os.Mkdir(folder, 0o700))
	check(t, syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=32m,mode=0700"))
	t.Cleanup(func() { check(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
	return folder
}

func TestAFullDiskIsReportedAndDestroysNothing(t *testing.T) {
	t.Parallel()
	s := newSwarm(t, "fedavg", endless)
	filler := filepath.Join(smallDisk(t, s.Path("node0")), "filler")
	fill := func() admin.Status {
		if err := os.WriteFile(filler, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return s.nodes[0].Until("a warning", warnsOf("the disk is full"))
	}
	s.startAll()

	for range count(2, 20) {
		saved := s.advance(5).SavedRound
		full := fill()
		if later := reach(s.nodes[0], full.Round+20); full.SavedRound < saved || later.SavedRound > full.Round {
			t.Fatalf("round %d was saved before; on a full disk there is %+v, and then %+v", saved, full, later)
		}
		if shown := s.nodes[0].Command("status").Want(0).Stdout; !strings.Contains(shown, "the disk is full") {
			t.Errorf("status shows:\n%s", shown)
		}
		check(t, os.Remove(filler))
		s.nodes[0].Until("saving again", func(s admin.Status) bool { return s.SavedRound > full.Round && !warnsOf("full")(s) })
	}

	saved := fill().SavedRound
	s.nodes[0].Kill()
	s.start(0).Wait().Want(1, "the disk is full")
	check(t, os.Remove(filler))
	if round, skipped := onDisk(t, s.nodes[0], nil); round < saved || skipped != nil {
		t.Fatalf("round %d was saved, but the disk has round %d: %v", saved, round, skipped)
	}
	s.start(0)
	s.finish()
}

// flicker fills a disk and empties it again, as fast as it can, until stop is called. It shrinks the
// disk to what is in use, which takes all the free space at one stroke.
func flicker(t *testing.T, disk string) (stop func()) {
	stopped, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		for {
			var fs syscall.Statfs_t
			if err := syscall.Statfs(disk, &fs); err != nil {
				t.Error(err)
			}
			// It is refused if the store has taken more meanwhile. 0 would lift the limit.
			_ = syscall.Mount("", disk, "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", max(1, fs.Blocks-fs.Bfree)))
			if err := syscall.Mount("", disk, "", syscall.MS_REMOUNT, "size=32m"); err != nil {
				t.Error(err)
			}
			select {
			case <-stopped:
				return
			default:
			}
		}
	}()
	return func() { close(stopped); <-ended }
}

// A write to a mapped page that the disk cannot give would end the test's process with SIGBUS. Each
// life of the store stays within one log: the writing of a table has only the headroom to protect it.
func TestADiskThatFillsDuringACommitGivesAnError(t *testing.T) {
	disk := smallDisk(t, filepath.Join(t.TempDir(), "disk"))
	var want []byte
	for life, refused := 0, 0; life < count(10, 200) || refused == 0; life++ {
		s, err := store.Open(disk)
		check(t, err)
		if got, err := s.Get(store.Admission); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the last record that was written is lost: %v", err)
		}
		check(t, s.Put(map[store.Record][]byte{store.Settings: {}})) // merges the tables of earlier lives
		stop := flicker(t, disk)
		for written := 0; written < 200; {
			record := bytes.Repeat([]byte{byte(written)}, 4096)
			if err := s.Put(map[store.Record][]byte{store.Admission: record}); err == nil {
				want, written = record, written+1
			} else if refused++; !strings.Contains(err.Error(), "the disk is full") {
				t.Error(err)
				break
			}
		}
		stop()
		check(t, s.Close())
	}
}

// Here the disk also fills while Badger opens, closes and writes tables, and may kill the writer.
func TestADiskThatFillsAtAnyMomentDestroysNothing(t *testing.T) {
	const variable = "BBTEST_FLICKERING_DISK"
	if disk := os.Getenv(variable); disk != "" {
		countUp(disk)
		return
	}
	disk, faults := smallDisk(t, filepath.Join(t.TempDir(), "disk")), 0
	var reported uint64
	for life := range count(20, 500) {
		writer := exec.Command(os.Args[0], "-test.run", t.Name())
		writer.Env = append(os.Environ(), variable+"="+disk)
		stop := flicker(t, disk)
		out, err := writer.Output()
		stop()
		if exit, died := errors.AsType[*exec.ExitError](err); died && bytes.Contains(exit.Stderr, []byte("SIGBUS")) {
			faults++
		} else if err != nil {
			t.Fatalf("%v: %s", err, exit.Stderr)
		}
		for word := range strings.FieldsSeq(string(out)) {
			n, _ := strconv.ParseUint(word, 10, 64)
			reported = max(reported, n)
		}

		s, err := store.Open(disk)
		check(t, err)
		if saved := counter(s); saved < reported {
			t.Fatalf("life %d: %d was reported as written, but %d is there", life, reported, saved)
		}
		check(t, s.Close())
	}
	if t.Logf("%d records were written, and %d writers died", reported, faults); reported == 0 {
		t.Fail()
	}
}

// countUp writes a counter, in records that fill a log every few dozen, and prints each that is safe.
func countUp(disk string) {
	for range 100 {
		if s, err := store.Open(disk); err == nil {
			for range 1000 {
				next := counter(s) + 1
				if s.Put(map[store.Record][]byte{store.Admission: binary.BigEndian.AppendUint64(make([]byte, 32<<10), next)}) == nil {
					fmt.Println(next)
				}
			}
			_ = s.Close() // the disk may be full
			return
		}
	}
}

func counter(s *store.Store) uint64 {
	record, _ := s.Get(store.Admission)
	if len(record) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(record[len(record)-8:])
}
