package data

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/data/internal/images"
	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/ir/tensor"
)

// imagesAtOnce are decoded between two reports of progress.
const imagesAtOnce = 256

func (l *loader) openImages(src *source, want request) error {
	if !want.features {
		return errors.New("this is a folder, but labels come in a file")
	}
	list, err := images.List(src.path)
	if err != nil {
		return err
	}
	var form images.Form
	err = withImage(src.path, list[0], func(data []byte) (err error) {
		form, err = images.Measure(data)
		return err
	})
	if err != nil {
		return err
	}
	form = l.imageForm(form)
	src.count, src.shape = len(list), form.Shape()
	src.read = func(rows []int) (*matrix.Matrix, error) { return l.decodeImages(src.path, list, rows, form) }
	if !want.labels || !slices.ContainsFunc(list, func(f images.File) bool { return f.Class != "" }) {
		return nil
	}
	src.labels = &labels{path: src.path, place: func(row int) string { return fmt.Sprintf("%q", list[row].Path) }}
	for _, f := range list {
		if f.Class == "" {
			return fmt.Errorf("%q is in no subfolder, so it has no class; move or remove it", f.Path)
		}
		if err := src.labels.addName(f.Class); err != nil {
			return err
		}
	}
	return nil
}

// imageForm gives images the channels that the network takes, and puts them where it takes them.
func (l *loader) imageForm(form images.Form) images.Form {
	shape, pixels := rowShape(l.input), form.Height*form.Width
	isChannels := func(n int) bool { return n == 1 || n == 3 }
	switch width := rowWidth(l.input); {
	case len(shape) == 3 && isChannels(shape[0]):
		form.Channels = shape[0]
	case len(shape) == 3 && isChannels(shape[2]):
		form.Channels, form.ChannelsLast = shape[2], true
	case width%pixels == 0 && isChannels(width/pixels):
		form.Channels = width / pixels
	}
	return form
}

func (l *loader) decodeImages(folder string, list []images.File, rows []int, form images.Form) (*matrix.Matrix, error) {
	m := matrix.New(tensor.Count(form.Shape()))
	for some := range slices.Chunk(rows, imagesAtOnce) {
		first, failures := m.Len(), make([]error, len(some))
		for range some {
			m.Grow(tensor.U8)
		}
		kernel.For(l.threads, len(some), 1, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				_, out := m.Row(first + i)
				failures[i] = withImage(folder, list[some[i]], func(data []byte) error { return images.Decode(out, data, form) })
			}
		})
		if err := cmp.Or(append(failures, l.report(folder, m.Len(), len(rows)))...); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func withImage(folder string, f images.File, use func(data []byte) error) error {
	data, err := os.ReadFile(filepath.Join(folder, f.Path))
	if err == nil {
		err = use(data)
	}
	if err != nil {
		return fmt.Errorf("%q: %w", f.Path, err)
	}
	return nil
}
