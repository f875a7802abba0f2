package store

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

var errInjected = errors.New("injected fault")

// faultyDisk fails the calls from first to last, counted from 1.
type faultyDisk struct {
	osDisk
	first, last int
	calls       []string
	full        bool
}

func (d *faultyDisk) call(name string) error {
	if d.calls = append(d.calls, name); len(d.calls) >= d.first && len(d.calls) <= d.last {
		return errInjected
	}
	return nil
}

func (d *faultyDisk) unless(name string, do func() error) error {
	if err := d.call(name); err != nil {
		return err
	}
	return do()
}

func (d *faultyDisk) Create(path string) (w blobWriter, err error) {
	err = d.unless("create", func() error { w, err = d.osDisk.Create(path); return err })
	return faultyWriter{w, d}, err
}

func (d *faultyDisk) Open(path string) (r blobReader, err error) {
	err = d.unless("open", func() error { r, err = d.osDisk.Open(path); return err })
	return faultyReader{r, d}, err
}

func (d *faultyDisk) Remove(path string) error {
	return d.unless("remove", func() error { return d.osDisk.Remove(path) })
}

func (d *faultyDisk) List(folder string) (files []os.DirEntry, err error) {
	err = d.unless("list", func() error { files, err = d.osDisk.List(folder); return err })
	return files, err
}

func (d *faultyDisk) SyncFolder(string) error { return d.call("sync folder") }

func (d *faultyDisk) Free(string) (uint64, error) {
	if d.full {
		return headroom - 1, nil
	}
	return 1 << 40, d.call("free")
}

func (d *faultyDisk) Reserve(string, int64) error { return d.call("reserve") }

// Commit may fail before it takes effect, or after.
func (d *faultyDisk) Commit(txn *badger.Txn) error {
	return errors.Join(d.unless("commit", txn.Commit), d.call("committed"))
}

type faultyWriter struct {
	blobWriter
	disk *faultyDisk
}

func (w faultyWriter) Write(p []byte) (int, error) {
	if err := w.disk.call("write"); err != nil {
		n, _ := w.blobWriter.Write(p[:len(p)/2])
		return n, err
	}
	return w.blobWriter.Write(p)
}

func (w faultyWriter) Sync() error  { return w.disk.call("sync") }
func (w faultyWriter) Close() error { return errors.Join(w.blobWriter.Close(), w.disk.call("close")) }

type faultyReader struct {
	blobReader
	disk *faultyDisk
}

func (r faultyReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.disk.call("read"); err != nil {
		return 0, err
	}
	return r.blobReader.ReadAt(p, offset)
}

// Each call fails in turn: alone, and with all that follow it, as after a crash.
func TestEveryCallFails(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	jobs := [][]byte{large(1, 2*maxInline).Bytes(), large(2, 2*maxInline).Bytes()}
	for _, lasting := range []int{0, 1000} {
		for n := 1; ; n++ {
			check(t, s.Put(map[Record][]byte{Job: jobs[0], Settings: {0}}))
			check(t, s.Save(checkpoint(1), nil))
			check(t, s.Save(checkpoint(2), nil))
			if blobs := s.listBlobs(); len(blobs) != 3 {
				t.Fatalf("before fault %d there are %d blobs", n, len(blobs))
			}

			d := &faultyDisk{first: n, last: n + lasting}
			s.disk = d
			saveErr := s.Save(checkpoint(3), []Round{{Round: 3}})
			putErr := s.Put(map[Record][]byte{Job: jobs[1], Settings: {1}})
			if c, _, err := s.Load(); err == nil && text(t, c) != text(t, checkpoint(c.Round)) {
				t.Fatalf("fault %d of %v: a wrong checkpoint was loaded", n, d.calls)
			}
			s.disk = osDisk{}

			c, _, err := s.Load()
			check(t, err)
			settings, err := s.Get(Settings)
			check(t, err)
			if c.Round < 2 || saveErr == nil && c.Round != 3 || putErr == nil && settings[0] != 1 {
				t.Fatalf("fault %d of %v: round %d after %v; settings %v after %v", n, d.calls, c.Round, saveErr, settings, putErr)
			}
			expectLoad(t, s, checkpoint(c.Round), 0)
			expectRecord(t, s, Job, jobs[settings[0]])
			if len(d.calls) < n {
				break
			}
		}
	}
}

func TestEveryCallOfOpenFails(t *testing.T) {
	for n := 1; ; n++ {
		dir, d := t.TempDir(), &faultyDisk{first: n, last: n}
		if s, err := open(dir, d); err == nil {
			check(t, s.Close())
		} else if !errors.Is(err, errInjected) {
			t.Fatal(err)
		}
		check(t, mustOpen(t, dir).Close())
		if len(d.calls) < n {
			return
		}
	}
}

func TestABlobIsDurableBeforeItsManifest(t *testing.T) {
	s, d := mustOpen(t, t.TempDir()), &faultyDisk{}
	check(t, s.Save(checkpoint(1), nil))
	check(t, s.Save(checkpoint(2), nil))
	s.disk = d
	check(t, s.Save(checkpoint(3), []Round{{Round: 3}}))
	calls := slices.Compact(slices.DeleteFunc(d.calls, func(call string) bool { return call == "free" || call == "reserve" || call == "list" }))
	if want := []string{"create", "write", "sync", "close", "sync folder", "commit", "committed", "remove"}; !slices.Equal(calls, want) {
		t.Errorf("the calls were %q", calls)
	}
}

func TestFullDisk(t *testing.T) {
	s, d := mustOpen(t, t.TempDir()), &faultyDisk{full: true}
	check(t, s.Save(checkpoint(1), nil))
	s.disk = d
	_, incarnationErr := s.NextIncarnation()
	_, openErr := open(t.TempDir(), d)
	for _, err := range []error{s.Save(checkpoint(2), nil), s.Put(map[Record][]byte{Admission: {1}}), incarnationErr, openErr} {
		if !errors.Is(err, errDiskFull) {
			t.Errorf("got %v", err)
		}
	}
	expectLoad(t, s, checkpoint(1), 0)
	d.full = false
	check(t, s.Save(checkpoint(2), nil))
	expectLoad(t, s, checkpoint(2), 0)
}

const victimVariable = "BBTEST_STORE_VICTIM"

// TestMain lets the test binary be a process that opens, saves and closes until it is killed.
func TestMain(m *testing.M) {
	dir := os.Getenv(victimVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	for {
		s, err := Open(dir)
		must(err)
		c, _, err := s.Load()
		must(err)
		for round := c.Round + 1; round <= c.Round+2; round++ {
			must(s.Save(checkpoint(round), []Round{{Round: round}}))
			fmt.Println(round)
		}
		must(s.Close())
	}
}

func TestWhatWasSavedSurvivesAKill(t *testing.T) {
	s, random := mustOpen(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	check(t, s.Save(checkpoint(1), nil))
	for range 15 {
		check(t, s.Close())
		victim := exec.Command(os.Args[0])
		victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+s.dir), os.Stderr
		stdout, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		var saved int64
		for lines, left := bufio.NewScanner(stdout), 1+random.IntN(4); lines.Scan(); {
			_, _ = fmt.Sscan(lines.Text(), &saved)
			if left--; left == 0 {
				large(0, random.IntN(8<<20)) // work of a random length, for the victim to get further
				check(t, victim.Process.Kill())
			}
		}
		_ = victim.Wait() // it was killed

		s = mustOpen(t, s.dir)
		c, _, err := s.Load()
		check(t, err)
		history, err := s.History()
		check(t, err)
		if saved == 0 || c.Round < saved || history[len(history)-1].Round != c.Round {
			t.Fatalf("round %d was reported, but round %d is there, with %d rounds of history", saved, c.Round, len(history))
		}
		expectLoad(t, s, checkpoint(c.Round), 0)
	}
}
