package data

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/edsrzf/mmap-go"
	"github.com/klauspost/compress/flate"

	"bbnode/engine/ops/data/internal/idx"
	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

// setArray takes t as the examples, or, of a file that is opened for them alone, as the labels.
func (s *source) setArray(t *tensor.Tensor, want request) error {
	if err := s.setShape(t.Shape()); err != nil {
		return err
	}
	if want.features {
		s.stored = matrix.Of(t)
	} else {
		s.labels = arrayLabels(s.path, matrix.Of(t), s.shape)
	}
	return nil
}

type mapping struct{ mmap.MMap }

func (m *mapping) Close() error { return m.Unmap() }

func openNpy(src *source, in *input, want request) error {
	var data []byte
	var err error
	if in.gzipped {
		data, err = io.ReadAll(in.content)
	} else if data, err = mmap.Map(in.File, mmap.RDONLY, 0); err == nil {
		src.mapped, src.closers = true, append(src.closers, &mapping{data})
	}
	if err != nil {
		return err
	}
	t, err := npy.Read(data)
	if err != nil {
		return err
	}
	return src.setArray(t, want)
}

func openIDX(src *source, in *input, want request) error {
	atMost := in.size
	if in.gzipped {
		atMost *= maxInflation
	}
	f, err := idx.Open(in.content, atMost)
	if err != nil {
		return err
	}
	if err := src.setShape(f.Shape); err != nil {
		return err
	}
	if want.features && f.DType == tensor.U8 {
		src.read = f.Read // so that a shard never holds the others' rows
		return nil
	}
	if src.stored, err = f.Read(sequence(0, src.count)); err == nil && !want.features {
		src.labels = arrayLabels(src.path, src.stored, src.shape)
	}
	return err
}

// The names that arrays go by in an .npz file. Each may have the part before or behind it.
var (
	featureArrays = []string{"x", "data", "features", "images", "inputs", "vectors", "arr_0"}
	labelArrays   = []string{"y", "labels", "target", "targets", "arr_1"}
)

// archive is the arrays of an .npz file, by their names in lower case.
type archive map[string]*zip.File

func (l *loader) openNpz(src *source, in *input, want request) error {
	r, err := zip.NewReader(in.File, in.size)
	if err != nil {
		return fmt.Errorf("the .npz file is cut short or damaged (%w); copy it again", err)
	}
	r.RegisterDecompressor(zip.Deflate, flate.NewReader)
	arrays := archive{}
	for _, f := range r.File {
		if name, ok := strings.CutSuffix(f.Name, ".npy"); ok {
			arrays[strings.ToLower(name)] = f
		}
	}
	if len(arrays) == 0 {
		return errors.New("this zip file holds no .npy arrays; save a workbook as CSV, and unpack a folder of images")
	}
	names := slices.Sorted(maps.Keys(arrays))
	x, y := arrays.find(featureArrays, want.part), arrays.find(append([]string{strings.ToLower(l.Label)}, labelArrays...), want.part)
	if !want.features {
		x, y = y, nil
	}
	if x == nil && len(arrays) == 1 && y == nil {
		x = arrays[names[0]]
	}
	if x == nil {
		return fmt.Errorf("it is unclear which of the arrays %s to read; name the examples x and the labels y", quoteSome(names))
	}
	t, err := unpack(x, in.size)
	if err == nil {
		err = src.setArray(t, want)
	}
	if err != nil || y == nil || !want.labels {
		return err
	}
	if t, err = unpack(y, in.size); err != nil {
		return err
	}
	if t.Rank() == 0 || t.Len() == 0 || t.Shape()[0] != src.count {
		return fmt.Errorf("%q has %d rows, but %q has the shape %v; they must be of the same examples", x.Name, src.count, y.Name, t.Shape())
	}
	src.labels = arrayLabels(src.path, matrix.Of(t), t.Shape()[1:])
	return nil
}

func (a archive) find(names []string, part role.Part) *zip.File {
	for _, form := range []string{"%[1]s_%[2]s", "%[2]s_%[1]s", "%[1]s"} {
		for _, name := range names {
			if f := a[fmt.Sprintf(form, name, part)]; f != nil {
				return f
			}
		}
	}
	return nil
}

func unpack(f *zip.File, archiveSize int64) (*tensor.Tensor, error) {
	if f.UncompressedSize64 > min(uint64(archiveSize)*maxInflation, math.MaxInt/2) {
		return nil, fmt.Errorf("array %q claims a size that this file or this machine cannot hold", f.Name)
	}
	r, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", f.Name, err)
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, f.UncompressedSize64+bytes.MinRead))
	if _, err := data.ReadFrom(r); err != nil {
		return nil, fmt.Errorf("array %q is damaged: %w", f.Name, err)
	}
	t, err := npy.Read(data.Bytes())
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", f.Name, err)
	}
	return t, nil
}
