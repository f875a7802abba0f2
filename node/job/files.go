package job

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"bbnode/engine/role"
	"bbnode/node/internal/userfile"
)

// fileSource is where a job's files come from.
type fileSource interface {
	// adopt gives the name in the bundle of the file that the setting at key names.
	adopt(key, name string) string
	// readFile takes a name in the bundle.
	readFile(name string) ([]byte, error)
	// localize puts the user's own paths in the place of bundle names, in a message.
	localize(message string) string
}

// bundledFiles are the files of a job that was received. Nothing else can be read.
type bundledFiles map[string][]byte

func (bundledFiles) adopt(_, name string) string    { return name }
func (bundledFiles) localize(message string) string { return message }

func (f bundledFiles) readFile(name string) ([]byte, error) {
	data, ok := f[path.Clean(filepath.ToSlash(name))]
	if !ok {
		return nil, fmt.Errorf("the job names the file %q, which is not in its bundle", name)
	}
	return data, nil
}

// localFiles gathers the files of a job as components read them. The folder of the file that the
// setting model.file names is "model.file/" in the bundle, wherever it is on this machine.
type localFiles struct {
	folderOf func(key, name string) folder

	mu      sync.Mutex
	folders map[string]folder
	read    map[string][]byte
}

func (f *localFiles) adopt(key, name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.folders[key] = f.folderOf(key, name)
	return key + "/" + filepath.Base(name)
}

func (f *localFiles) readFile(name string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	name = path.Clean(filepath.ToSlash(name))
	if data, ok := f.read[name]; ok {
		return data, nil
	}
	key, rest, _ := strings.Cut(name, "/")
	dir, ok := f.folders[key]
	if ok && rest == "" {
		return nil, errors.New("that is a folder, not a file")
	}
	if !ok || !filepath.IsLocal(rest) {
		return nil, fmt.Errorf("%q is outside the folder of the file that names it; move it there", name)
	}
	data, err := dir.read(rest)
	if err != nil {
		return nil, err
	}
	f.read[name] = data
	return data, nil
}

func (f *localFiles) localize(message string) string {
	for key, dir := range f.folders {
		message = strings.ReplaceAll(message, key+"/", dir.prefix)
	}
	return message
}

// folder is a folder on disk or in an fs.FS.
type folder struct {
	prefix string // makes a name in the folder into a path, for people
	read   func(name string) ([]byte, error)
}

// diskFolder is the folder of file, which is relative to base unless it is absolute.
func diskFolder(base, file string) folder {
	if !filepath.IsAbs(file) {
		file = filepath.Join(base, file)
	}
	dir, _ := filepath.Split(file)
	return folder{dir, func(name string) ([]byte, error) { return userfile.Read(filepath.Join(dir, name), maxFile) }}
}

func fsFolder(fsys fs.FS, dir string) folder {
	return folder{"", func(name string) ([]byte, error) { return fs.ReadFile(fsys, path.Join(dir, name)) }}
}

// ReadFile reads a file such as a job may name, outside any job.
func ReadFile(file role.File) ([]byte, error) { return userfile.Read(string(file), maxFile) }
