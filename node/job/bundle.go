package job

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"bbnode/node/internal/userfile"
)

const (
	manifestName = "job.toml"
	programName  = "program.onnx"
	tarBlock     = 512
)

// bundle is a job's byte form, in pieces: a tar archive of the resolved job file and its files,
// ordered by name, without times or owners. Tar starts each file on a block, so tensors that are
// aligned in their file can be used in place.
type bundle [][]byte

func pack(files map[string][]byte) (bundle, error) {
	if len(files) > maxFiles {
		return nil, fmt.Errorf("the job has %d files; the limit is %d", len(files), maxFiles)
	}
	var b bundle
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size := len(files[name])
		var header bytes.Buffer
		if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: int64(size), Mode: 0o644}); err != nil {
			return nil, fmt.Errorf("bundling %s: %w", name, err)
		}
		b = append(b, header.Bytes(), files[name], make([]byte, -size&(tarBlock-1)))
	}
	return append(b, make([]byte, 2*tarBlock)), nil
}

func unpack(data []byte) (bundledFiles, error) {
	files := bundledFiles{}
	source := bytes.NewReader(data)
	archive := tar.NewReader(source)
	for range maxFiles + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if manifest, ok := files[manifestName]; !ok || len(manifest) > userfile.MaxText {
				return nil, fmt.Errorf("the job's bundle is damaged: it has no usable %s", manifestName)
			}
			return files, nil
		}
		if err != nil {
			return nil, fmt.Errorf("the job's bundle is damaged: %w", err)
		}
		if header.Size < 0 || header.Size > int64(source.Len()) {
			return nil, fmt.Errorf("the job's bundle is damaged: %q is cut short", header.Name)
		}
		files[header.Name] = data[len(data)-source.Len():][:header.Size:header.Size]
	}
	return nil, fmt.Errorf("the job has more than %d files, which is the limit", maxFiles)
}

func (b bundle) digest() Digest {
	hash := sha256.New()
	for _, piece := range b {
		hash.Write(piece)
	}
	return Digest(hash.Sum(nil))
}
