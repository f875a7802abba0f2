// Package job reads job files, and turns them into the bundle that all nodes of a swarm share.
//
// A job is a recorded program with its parameters, a component for each slot, and the files that
// those read. [Load] resolves every default and gathers the files. The result has one byte form,
// named by its digest, from which [Decode] makes the same job on any other machine.
package job

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/node/internal/userfile"
)

// Job is a checked and compiled job. It is immutable.
type Job struct {
	Seed uint64
	// Params has a value for each parameter of the program.
	Params map[string]any
	// Slots are in the order of the program's signature.
	Slots    []*Slot
	Compiled *ir.Compiled
	Digest   Digest

	bundle bundle
	files  map[string][]byte
}

// Slot is a slot of the program with the component that fills it.
type Slot struct {
	ir.Slot
	// Component is the component's name.
	Component string
	// Settings is the component's settings struct, or nil.
	Settings any
	Spec     *role.Spec
}

// Digest names a job: it is the SHA-256 of its byte form.
type Digest [sha256.Size]byte

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// Options change how a job is read. The zero value is ready to use.
type Options struct {
	// Components are offered besides the stock ones.
	Components []role.Component
	// Set has overrides of the form KEY=VALUE, such as "model.learning_rate=0.1". A key without a
	// table, other than program and seed, is a parameter.
	Set []string
	// Adjust, if set, may change the parameters that the file gives, before they are checked.
	// Those named in fixed come from Set, and should be left alone.
	Adjust func(signature ir.Signature, given map[string]any, fixed map[string]bool)
	// DumpAfter names a compiler pass, after which the program is written to Dump.
	DumpAfter string
	Dump      io.Writer
}

// Load reads the job file at a path, and the files that it names.
func Load(file string, o Options) (*Job, error) {
	text, err := userfile.ReadText(file)
	if err != nil {
		return nil, err
	}
	return load(file, text, o, func(name string) folder { return diskFolder(filepath.Dir(file), name) })
}

// LoadFS is [Load] for a job whose files are all in fsys.
func LoadFS(fsys fs.FS, file string, o Options) (*Job, error) {
	text, err := fs.ReadFile(fsys, file)
	if err != nil {
		return nil, err
	}
	return load(file, text, o, func(name string) folder {
		return fsFolder(fsys, path.Dir(path.Join(path.Dir(file), name)))
	})
}

func load(file string, text []byte, o Options, folderOf func(name string) folder) (*Job, error) {
	doc, err := parse(file, text)
	if err != nil {
		return nil, err
	}
	for _, setting := range o.Set {
		doc.override(setting)
	}
	files := &localFiles{read: map[string][]byte{}, folders: map[string]folder{}}
	files.folderOf = func(key, name string) folder {
		if _, overridden := doc.overrides[key]; overridden {
			// A path that was typed on the command line is first looked for where it was typed.
			if _, err := os.Stat(name); err == nil {
				return diskFolder(".", name)
			}
		}
		return folderOf(name)
	}
	b := builder{doc: doc, files: files, options: o}
	j, err := b.build()
	if err != nil {
		return nil, err
	}
	if files.read[manifestName], err = b.manifest(j); err != nil {
		return nil, err
	}
	if j.bundle, err = pack(files.read); err != nil {
		return nil, err
	}
	j.files, j.Digest = files.read, j.bundle.digest()
	return j, nil
}

// Decode makes a job of its byte form, and reads no file. The job shares the bytes of data. Of the
// options, Set and Adjust do not apply.
func Decode(data []byte, o Options) (*Job, error) {
	files, err := unpack(data)
	if err != nil {
		return nil, err
	}
	doc, err := parse("the swarm's job", files[manifestName])
	if err != nil {
		return nil, err
	}
	o.Adjust = nil
	b := builder{doc: doc, files: files, options: o}
	j, err := b.build()
	if err != nil {
		return nil, err
	}
	j.bundle = bundle{data}
	j.files, j.Digest = files, j.bundle.digest()
	return j, nil
}

// Decoded reports whether the job was made of its byte form, and not loaded from files.
func (j *Job) Decoded() bool { return len(j.bundle) == 1 }

// Bytes is the job's byte form, which must not be changed. For a job that was loaded from files it
// is a copy of them; a decoded job gives the bytes that it was made of.
func (j *Job) Bytes() []byte {
	if j.Decoded() {
		return j.bundle[0]
	}
	return slices.Concat(j.bundle...)
}

// Repeats reports whether j is the same job as other, but for the release of bbnode that recorded
// its stock program.
func (j *Job) Repeats(other *Job) bool {
	ours, theirs := maps.Clone(j.files), maps.Clone(other.files)
	delete(ours, programName)
	delete(theirs, programName)
	return j.Compiled.Name == other.Compiled.Name && maps.EqualFunc(ours, theirs, bytes.Equal)
}

// Slot is the slot of that name, or nil.
func (j *Job) Slot(name string) *Slot {
	for _, s := range j.Slots {
		if s.Name == name {
			return s
		}
	}
	return nil
}
