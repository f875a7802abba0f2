package store

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bbnode/store/internal/storepb"
)

const blobSuffix = ".blob"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *Store) blobPath(id uint64) string {
	return filepath.Join(s.dir, blobFolder, fmt.Sprintf("%016x%s", id, blobSuffix))
}

// blob is a file that is yet to be written.
type blob struct {
	id       uint64
	size     int64
	segments [][]byte
}

// newBlob has a random name, which nothing that a crash has left behind can refer to.
func newBlob() *blob { return &blob{id: rand.Uint64()} }

// add appends data, without copying it.
func (b *blob) add(data []byte) *storepb.Extent {
	extent := &storepb.Extent{Blob: b.id, Offset: b.size}
	b.extend(extent, data)
	return extent
}

// extend appends data to the extent that was added last.
func (b *blob) extend(last *storepb.Extent, data []byte) {
	last.Size += int64(len(data))
	last.Crc32C = crc32.Update(last.Crc32C, castagnoli, data)
	b.size += int64(len(data))
	b.segments = append(b.segments, data)
}

// commitBlob makes b durable, and then the entries that point to it. The caller holds s.blobs.
func (s *Store) commitBlob(b *blob, entries ...entry) error {
	err := s.writeBlob(b)
	if err == nil {
		err = s.commit(entries...)
	}
	if err == nil {
		s.prune()
		return nil
	}
	// A commit that failed may yet have taken effect: then neither b nor what it replaces may go.
	if needed, readErr := s.neededBlobs(); readErr == nil && !needed[b.id] {
		_ = s.disk.Remove(s.blobPath(b.id)) // or else a later prune does
	}
	return explainFull(err)
}

func (s *Store) writeBlob(b *blob) error {
	if err := s.checkSpace(b.size); err != nil {
		return err
	}
	f, err := s.disk.Create(s.blobPath(b.id))
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, minShared) // large segments bypass it
	for _, data := range b.segments {
		_, _ = w.Write(data) // Flush reports the first error
	}
	if err = w.Flush(); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return err
	}
	return s.disk.SyncFolder(filepath.Join(s.dir, blobFolder))
}

// prune removes the blobs that nothing points to. What it cannot remove waits for the next time.
func (s *Store) prune() {
	needed, err := s.neededBlobs()
	if err != nil {
		return
	}
	for id := range s.listBlobs() {
		if !needed[id] {
			_ = s.disk.Remove(s.blobPath(id))
		}
	}
}

// listBlobs gives as many of the blobs as can be listed.
func (s *Store) listBlobs() map[uint64]fs.DirEntry {
	blobs := map[uint64]fs.DirEntry{}
	files, _ := s.disk.List(filepath.Join(s.dir, blobFolder))
	for _, file := range files {
		name, isBlob := strings.CutSuffix(file.Name(), blobSuffix)
		if id, err := strconv.ParseUint(name, 16, 64); isBlob && err == nil {
			blobs[id] = file
		}
	}
	return blobs
}

func (s *Store) blobSizes() map[uint64]int64 {
	sizes := map[uint64]int64{}
	for id, file := range s.listBlobs() {
		if info, err := file.Info(); err == nil {
			sizes[id] = info.Size()
		}
	}
	return sizes
}

func (s *Store) neededBlobs() (map[uint64]bool, error) {
	manifests, err := s.manifests()
	if err != nil {
		return nil, err
	}
	needed := map[uint64]bool{}
	for _, manifest := range manifests {
		for _, id := range manifest.Blobs {
			needed[id] = true
		}
	}
	var record storepb.Record
	return needed, s.scan(recordPrefix, &record, func() {
		if record.Extent != nil {
			needed[record.Extent.Blob] = true
		}
	})
}

// extentReader reads extents one after the other, and fails at the end of one that is damaged.
type extentReader struct {
	store   *Store
	extents []*storepb.Extent
	file    blobReader // of the blob open, or nil
	open    uint64
	done    int64  // of extents[0]
	crc     uint32 // of what is done
}

func (r *extentReader) Read(p []byte) (int, error) {
	if len(r.extents) == 0 {
		return 0, io.EOF
	}
	extent := r.extents[0]
	if r.file == nil || r.open != extent.Blob {
		r.close()
		file, err := r.store.disk.Open(r.store.blobPath(extent.Blob))
		if err != nil {
			return 0, err
		}
		r.file, r.open = file, extent.Blob
	}
	p = p[:min(int64(len(p)), extent.Size-r.done)]
	if n, err := r.file.ReadAt(p, extent.Offset+r.done); n < len(p) {
		if errors.Is(err, io.EOF) {
			err = r.damage("is cut short")
		}
		return 0, err
	}
	r.crc = crc32.Update(r.crc, castagnoli, p)
	if r.done += int64(len(p)); r.done == extent.Size {
		if r.crc != extent.Crc32C {
			return 0, r.damage("fails its checksum") // with a full count, io.ReadFull would drop the error
		}
		r.extents, r.done, r.crc = r.extents[1:], 0, 0
	}
	return len(p), nil
}

func (r *extentReader) damage(what string) error {
	return fmt.Errorf("%w: %s %s", ErrDamaged, r.store.blobPath(r.open), what)
}

func (r *extentReader) close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file = nil
	}
}

func (s *Store) readExtent(extent *storepb.Extent) ([]byte, error) {
	r := extentReader{store: s, extents: []*storepb.Extent{extent}}
	defer r.close()
	data := make([]byte, extent.GetSize())
	_, err := io.ReadFull(&r, data)
	return data, err
}

// blobsOf lists the blobs that the extents lie in.
func blobsOf(extents []*storepb.Extent) []uint64 {
	ids := make([]uint64, len(extents))
	for i, extent := range extents {
		ids[i] = extent.Blob
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
