package cli

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bbnode/node/config"
)

func outFlag(usage string) cli.Flag {
	return &cli.StringFlag{Name: "out", Aliases: []string{"o"}, Usage: usage, TakesFile: true}
}

// checkOutput gives the format that a file's name asks for. It is called before the work whose
// result would have nowhere to go.
func checkOutput(flag, path string, formats ...string) (string, error) {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	if len(formats) > 0 && !slices.Contains(formats, format) {
		return "", config.Usagef("--%s must name a file that ends in .%s", flag, strings.Join(formats, " or ."))
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return "", fmt.Errorf("cannot write %s: there is no folder %s", path, filepath.Dir(path))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", fmt.Errorf("cannot write %s: it is a folder", path)
	}
	return format, nil
}

// checkApart refuses an output that would replace one of the command's inputs.
func checkApart(flag, path string, inputs ...string) error {
	output, err := os.Stat(path)
	for _, input := range inputs {
		if info, errInput := os.Stat(input); err == nil && errInput == nil && os.SameFile(output, info) {
			return config.Usagef("--%s %s would replace a file that this command reads; name another", flag, path)
		}
	}
	return nil
}

// writeFile replaces a file only with a whole new one. What is not a regular file, such as
// /dev/stdout, is written in place.
func writeFile(path string, write func(io.Writer) error) error {
	target := path
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		target = path + "." + rand.Text()[:8] + ".part"
		defer os.Remove(target)
	}
	file, err := os.Create(target)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, failed.Err)
	}
	buffered := bufio.NewWriter(file)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err = errors.Join(err, file.Close()); err != nil || target == path {
		return err
	}
	return os.Rename(target, path)
}
