package data

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/klauspost/compress/gzip"

	"bbnode/engine/ops/data/internal/idx"
	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/engine/ops/data/internal/table"
	"bbnode/engine/role"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

// request says what is wanted of a file.
type request struct {
	part             role.Part
	features, labels bool
}

// source is an open file or folder of examples.
type source struct {
	path  string
	count int
	shape []int // of a row
	// Either all rows are stored, or read gets the wanted ones, which need no checking, once.
	stored *matrix.Matrix
	read   func(rows []int) (*matrix.Matrix, error)
	mapped bool // stored is the file itself

	labels *labels
	notes  []string
	closers
}

// keep gives a matrix of the rows, or of all rows where that costs no memory.
func (s *source) keep(rows []int) (*matrix.Matrix, error) {
	switch {
	case s.stored == nil:
		return s.read(rows)
	case s.mapped || len(rows) == s.count:
		return s.stored, nil
	}
	return s.stored.Select(rows), nil
}

// closers are what holds a file open, or mapped.
type closers []io.Closer

func (all closers) close() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.Close())
	}
	return err
}

// setShape takes the shape of a whole array as that of the source.
func (s *source) setShape(shape []int) error {
	switch {
	case len(shape) == 0 || slices.Contains(shape, 0):
		return fmt.Errorf("there are no rows in an array of shape %v", shape)
	case shape[0] > maxRows || tensor.Count(shape[1:]) > maxWidth:
		return fmt.Errorf("the shape %v is past the limit of %d rows of %d values", shape, maxRows, maxWidth)
	}
	s.count, s.shape = shape[0], shape[1:]
	return nil
}

// kind is a format of data, as told by a file's content and never by its name.
type kind int

const (
	kindText kind = iota
	kindParquet
	kindNpy
	kindNpz
	kindIDX
	kindFolder
)

// input is an open file.
type input struct {
	*os.File
	kind    kind
	size    int64
	content *bufio.Reader // unpacked, if the file is gzipped
	gzipped bool
}

func openInput(path string) (in *input, err error) {
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	}
	defer func() {
		if err != nil {
			file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	in = &input{File: file, size: info.Size(), content: bufio.NewReaderSize(file, 64<<10)}
	if info.IsDir() {
		in.kind = kindFolder
		return in, nil
	}
	if head, _ := in.content.Peek(2); string(head) == "\x1f\x8b" {
		unpacked, err := gzip.NewReader(in.content)
		if err != nil {
			return nil, fmt.Errorf("the gzip file is damaged: %w", err)
		}
		in.content, in.gzipped = bufio.NewReaderSize(unpacked, 64<<10), true
	}
	head, _ := in.content.Peek(len(npy.Magic)) // a failure shows again when the file is read
	switch {
	case string(head) == npy.Magic:
		in.kind = kindNpy
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		in.kind = kindNpz
	case bytes.HasPrefix(head, []byte("PAR1\x15")):
		in.kind = kindParquet
	case idx.Is(head):
		in.kind = kindIDX
	case bytes.HasPrefix(head, []byte("\x89PNG")), bytes.HasPrefix(head, []byte("\xff\xd8\xff")):
		return nil, errors.New("this is a single image; name the folder that holds the images")
	}
	if in.gzipped && (in.kind == kindNpz || in.kind == kindParquet) {
		return nil, errors.New("this format is packed already and cannot be read through gzip; unpack the file")
	}
	return in, nil
}

// table opens a file of kindText or kindParquet.
func (in *input) table(wanted []string) (table.Reader, error) {
	if in.kind == kindParquet {
		return table.OpenParquet(in.File, in.size)
	}
	return table.OpenText(in.content, wanted)
}

func (l *loader) open(path string, want request) (*source, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	src := &source{path: path, closers: []io.Closer{in}}
	switch in.kind {
	case kindFolder:
		err = l.openImages(src, want)
	case kindNpy:
		err = openNpy(src, in, want)
	case kindNpz:
		err = l.openNpz(src, in, want)
	case kindIDX:
		err = openIDX(src, in, want)
	default:
		err = l.openTable(src, in, want)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), src.close())
	}
	return src, nil
}
