// Package userfile reads a file that a user has named, within a limit.
package userfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxText is the limit, in bytes, of a file that a person writes, and of any pipe or device.
const MaxText = 1 << 20

// Read refuses a large file before reading it, and a pipe or device that does not end.
func Read(file string, limit int64) ([]byte, error) {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", file, fs.ErrNotExist)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, not a file", file)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s has %d bytes; the limit for such a file is %d", file, info.Size(), limit)
	case info.Mode().IsRegular():
		return os.ReadFile(file)
	}
	stream, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, MaxText+1))
	if len(data) > MaxText {
		return nil, fmt.Errorf("%s is not a regular file, and gives more than %d bytes", file, MaxText)
	}
	return data, err
}

// ReadText gives a file's text as UTF-8, also if it begins with the byte order mark of another encoding.
func ReadText(file string) ([]byte, error) {
	text, err := Read(file, MaxText)
	if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}
