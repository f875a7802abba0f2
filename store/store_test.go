package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/ir/tensor"
)

var writeFixture = flag.Bool("write-fixture", false, "write the state folder of the current format to testdata")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func reopen(t testing.TB, s *Store) *Store {
	t.Helper()
	check(t, s.Close())
	return mustOpen(t, s.dir)
}

// large is a tensor that checkpoints can share.
func large(seed int64, bytes int) *tensor.Tensor {
	data := make([]int32, bytes/4)
	for i := range data {
		data[i] = int32(seed) + int32(i)
	}
	return tensor.Vector(data...)
}

func checkpoint(round int64) *ir.Checkpoint {
	return &ir.Checkpoint{
		Round: round, Done: round%2 == 0, Metrics: map[string]float64{"loss": 1 / float64(round), "none": math.NaN()},
		Slots: map[string]ir.Value{
			"model": ir.Params{{Name: "b", Tensor: tensor.Vector(float32(round))}, {Name: "w", Tensor: large(round, minShared)}},
			"codec": nil,
		},
		Engine: ir.Bundle{tensor.Scalar(round), nil, ir.Bytes("seed")},
	}
}

// text tells checkpoints apart by all that is saved of them.
func text(t testing.TB, c *ir.Checkpoint) string {
	t.Helper()
	layout, segments, err := pack.Split(ir.Bundle{c.Engine, c.Slots["model"], c.Slots["codec"]})
	check(t, err)
	return fmt.Sprint(c.Round, c.Done, c.Metrics, len(c.Slots), layout.Words, string(layout.Names), crc32.ChecksumIEEE(bytes.Join(segments, nil)))
}

func expectLoad(t *testing.T, s *Store, want *ir.Checkpoint, damaged int) {
	t.Helper()
	got, skipped, err := s.Load()
	check(t, err)
	if got == nil || text(t, got) != text(t, want) || len(skipped) != damaged {
		t.Fatalf("loaded %+v, skipping %v; want round %d, skipping %d", got, skipped, want.Round, damaged)
	}
}

func expectRecord(t *testing.T, s *Store, name Record, want []byte) {
	t.Helper()
	got, err := s.Get(name)
	check(t, err)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s has %d bytes (nil: %v), want %d", name, len(got), got == nil, len(want))
	}
}

func blobBytes(s *Store) (total int64) {
	for _, size := range s.blobSizes() {
		total += size
	}
	return total
}

func newestBlob(t *testing.T, s *Store) string {
	t.Helper()
	manifests, err := s.manifests()
	check(t, err)
	return s.blobPath(manifests[0].Contents.Blob)
}

func TestOpen(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "state")
	if _, err := os.Stat(dir); Used(dir) || !errors.Is(err, fs.ErrNotExist) {
		t.Fatal("a folder that was never opened is used")
	}
	s := mustOpen(t, dir)
	if _, err := Open(dir); !Used(dir) || !errors.Is(err, ErrInUse) {
		t.Errorf("a second Open: %v", err)
	}
	if c, skipped, err := s.Load(); c != nil || skipped != nil || err != nil {
		t.Errorf("a new store has %v, %v, %v", c, skipped, err)
	}
	for _, folder := range []string{"", dbFolder, blobFolder} {
		info, err := os.Stat(filepath.Join(dir, folder))
		check(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
			t.Errorf("%q has the mode %v", folder, info.Mode())
		}
	}
	first, err := s.NextIncarnation()
	check(t, err)
	if second, err := reopen(t, s).NextIncarnation(); second <= first || err != nil {
		t.Errorf("the incarnation went from %d to %d, %v", first, second, err)
	}
}

func TestOpenClearsUpAfterAKill(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	check(t, s.Save(checkpoint(1), nil))
	check(t, s.Close())
	for _, path := range []string{s.blobPath(7), filepath.Join(s.dir, dbFolder, "00009.mem"), filepath.Join(s.dir, dbFolder, "000009.vlog")} {
		check(t, os.WriteFile(path, nil, 0o600))
	}
	s = mustOpen(t, s.dir)
	expectLoad(t, s, checkpoint(1), 0)
	if blobs := s.listBlobs(); len(blobs) != 1 {
		t.Errorf("the blobs are %v", blobs)
	}
}

func TestRecords(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	job, medium := large(1, 1<<20).Bytes(), large(2, maxInline).Bytes()
	want := map[Record][]byte{Identity: []byte("key"), Settings: {}, Job: job, "second": medium, "third": medium, Admission: medium, "absent": nil}
	check(t, s.Put(want))
	s = reopen(t, s)
	for name, data := range want {
		expectRecord(t, s, name, data)
	}
	check(t, s.Put(map[Record][]byte{Job: job[:maxInline+1], "second": nil, "third": nil, Admission: nil}))
	expectRecord(t, s, "second", nil)
	if size := blobBytes(s); size != maxInline+1 {
		t.Errorf("the blobs take %d bytes", size)
	}
	for id := range s.listBlobs() {
		check(t, os.Truncate(s.blobPath(id), 10))
	}
	if _, err := s.Get(Job); !errors.Is(err, ErrDamaged) {
		t.Errorf("a damaged job: %v", err)
	}
}

func TestHistory(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	var rounds []Round
	for i := range int64(3000) { // more than one transaction holds
		rounds = append(rounds, Round{Round: i + 1, Ended: time.Unix(i, 5), Seconds: 0.5, Metrics: map[string]float64{"loss": float64(i)}})
	}
	check(t, s.Save(checkpoint(3000), rounds))
	repeated, wrapped := Round{Round: 3000}, Round{Round: maxHistory + 1}
	check(t, s.Save(checkpoint(3000), []Round{repeated, wrapped}))
	got, err := reopen(t, s).History()
	check(t, err)
	if want := append(rounds[1:2999], repeated, wrapped); !reflect.DeepEqual(got, want) {
		t.Errorf("the history has %d rounds, from %v to %v", len(got), got[0], got[len(got)-1])
	}
}

func TestDamagedCheckpointGivesWayToTheOneBefore(t *testing.T) {
	flip := func(at func(size int) int) func(string) error {
		return func(path string) error {
			data, _ := os.ReadFile(path)
			data[at(len(data))] ^= 1
			return os.WriteFile(path, data, 0o600)
		}
	}
	for name, damage := range map[string]func(string) error{
		"small tensor": flip(func(int) int { return 0 }), "large tensor": flip(func(size int) int { return size / 2 }),
		"contents": flip(func(size int) int { return size - 1 }), "missing": os.Remove,
		"cut": func(path string) error { return os.Truncate(path, 100) },
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, t.TempDir())
			check(t, s.Save(checkpoint(1), nil))
			check(t, s.Save(checkpoint(2), nil))
			check(t, damage(newestBlob(t, s)))
			expectLoad(t, s, checkpoint(1), 1)

			check(t, s.Save(checkpoint(3), nil))
			check(t, damage(newestBlob(t, s)))
			expectLoad(t, s, checkpoint(1), 1) // the good one was kept, not the damaged one

			check(t, os.RemoveAll(filepath.Join(s.dir, blobFolder)))
			if c, _, err := s.Load(); c != nil || err == nil {
				t.Errorf("with no checkpoint left: %v, %v", c, err)
			}
		})
	}
}

func TestCheckpointsOfOneRoundDoNotCrowdOutAnIndependentOne(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	last := checkpoint(2)
	check(t, s.Save(checkpoint(1), nil))
	check(t, s.Save(last, nil))
	shared := newestBlob(t, s)
	check(t, s.Save(last, nil))
	check(t, s.Save(last, nil))
	check(t, os.Remove(shared))
	expectLoad(t, s, checkpoint(1), 2)
}

func TestUnchangedTensorsAreNotWrittenAgain(t *testing.T) {
	const size = 1 << 20
	s := mustOpen(t, t.TempDir())
	frozen := large(0, size)
	save := func(round int64) *ir.Checkpoint {
		c := checkpoint(round)
		c.Slots["codec"] = ir.Bundle{frozen, frozen}
		check(t, s.Save(c, nil))
		if total := blobBytes(s); total > size+4*minShared {
			t.Fatalf("after round %d the blobs take %d bytes", round, total)
		}
		return c
	}
	for round := range int64(5) {
		save(round + 1)
	}
	s = reopen(t, s)
	loaded, _, err := s.Load()
	check(t, err)
	frozen = loaded.Slots["codec"].(ir.Bundle)[0].(*tensor.Tensor)
	expectLoad(t, s, save(6), 0)
}

func TestASmallTensorDoesNotPinALargeBlob(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	kept := large(0, minShared)
	check(t, s.Save(&ir.Checkpoint{Round: 1, Engine: ir.Bundle{kept, large(1, 1<<20)}}, nil))
	check(t, s.Save(&ir.Checkpoint{Round: 2, Engine: kept}, nil))
	check(t, s.Save(&ir.Checkpoint{Round: 3, Engine: kept}, nil))
	if total := blobBytes(s); total > 2*minShared {
		t.Errorf("the blobs take %d bytes", total)
	}
}

func TestFormat(t *testing.T) {
	rounds := []Round{{Round: 2, Ended: time.Unix(1e9, 0), Seconds: 1.5, Metrics: map[string]float64{"loss": 0.5}}}
	job := bytes.Repeat([]byte("job "), maxInline/4+1)
	if *writeFixture {
		s := mustOpen(t, fmt.Sprintf("testdata/format%d", Format))
		check(t, s.Put(map[Record][]byte{Identity: []byte("key"), Job: job}))
		check(t, s.Save(checkpoint(2), rounds))
		check(t, s.Close())
		check(t, os.Remove(filepath.Join(s.dir, dbFolder, "DISCARD"))) // a megabyte of zeros, which Badger makes anew
	}
	for format := 1; format <= Format; format++ {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(fmt.Sprintf("testdata/format%d", format))))
		s := mustOpen(t, dir)
		expectLoad(t, s, checkpoint(2), 0)
		expectRecord(t, s, Identity, []byte("key"))
		expectRecord(t, s, Job, job)
		if got, err := s.History(); !reflect.DeepEqual(got, rounds) {
			t.Errorf("the history is %v, %v", got, err)
		}

		check(t, s.setNumber(formatKey, Format+1))
		check(t, s.Close())
		check(t, os.WriteFile(s.blobPath(7), nil, 0o600))
		if _, err := Open(dir); !errors.Is(err, errNewerFormat) || !strings.Contains(err.Error(), fmt.Sprint("format ", Format+1)) {
			t.Errorf("a newer format: %v", err)
		}
		if s.listBlobs()[7] == nil {
			t.Error("a newer format's blob was pruned")
		}
	}
}

func BenchmarkSave(b *testing.B) {
	for _, size := range []int{1 << 20, 100 << 20} {
		b.Run(fmt.Sprint(size>>20, "MiB"), func(b *testing.B) {
			s := mustOpen(b, b.TempDir())
			models, round := []ir.Value{large(0, size), large(1, size)}, int64(0)
			b.SetBytes(int64(size))
			for b.Loop() {
				round++
				check(b, s.Save(&ir.Checkpoint{Round: round, Engine: models[round%2]}, []Round{{Round: round}}))
			}
		})
	}
}

func BenchmarkOpen(b *testing.B) {
	s := mustOpen(b, b.TempDir())
	for b.Loop() {
		s = reopen(b, s)
	}
}

func Example() {
	dir, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(dir)
	s, _ := Open(dir)
	defer s.Close()

	saver := NewSaver(s, 0, func(c *ir.Checkpoint, err error) { fmt.Println("saved round", c.Round, err) })
	saver.Submit(&ir.Checkpoint{Round: 7, Slots: map[string]ir.Value{"model": tensor.Vector[float32](1, 2)}})
	_ = saver.Close()

	c, _, _ := s.Load()
	fmt.Println(c.Round, c.Slots["model"])
	// Output:
	// saved round 7 <nil>
	// 7 f32[2]
}
