// Package role holds the contracts between the engine and the components that fill a program's
// slots, and the registry that a job chooses components from.
package role

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// Component is a kind of thing that can fill a slot.
type Component struct {
	Role ir.Role
	// Name is what a job's `use` says.
	Name, Doc string
	// Settings returns a pointer to a struct that holds the defaults; it is nil if there are no
	// settings. The slot's table in the job is decoded into it by `toml` tags, and its `doc` tags
	// explain the keys.
	Settings func() any
	// Describe checks a binding and says what it will be. It does no IO but Binding.ReadFile.
	Describe func(Binding) (*Spec, error)
}

// File is a setting that names a file of the job. Joiners get the file with the job.
type File string

// Binding is a slot with its part of a job.
type Binding struct {
	Slot ir.Slot
	// Settings is what Component.Settings returned, with the job's values in it.
	Settings any
	// Params are the program's parameters.
	Params map[string]any
	// Needs describes the slots of Slot.Needs, by purpose.
	Needs map[string]catalog.Description
	// Seed is the job's, the same on all nodes.
	Seed uint64
	// ReadFile reads a File, or a file whose path is relative to a File's folder, such as a
	// network's external weights. The bytes must not be changed.
	ReadFile func(File) ([]byte, error)
}

// SettingError blames one key of a slot's table, so that the job can name its line.
type SettingError struct {
	Key string
	Err error
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Err.Error() }
func (e *SettingError) Unwrap() error { return e.Err }

// Spec is a bound component, before any node has opened it.
type Spec struct {
	catalog.Description
	// Open makes the instance for one node. It must implement the role's interface.
	Open func(context.Context, Site) (Instance, error)
	// Export, if set, writes a state of the instance as a file of that format ("onnx" or
	// "safetensors"). A nil state stands for the initial one.
	Export func(w io.Writer, state ir.Value, format string) error
	// Weights, if set, picks from a state the parameters that a model's hash is taken of.
	Weights func(state ir.Value) (ir.Params, error)
}

// Site is what belongs to one node.
type Site struct {
	// Seed derives from the job's seed, the slot, and the node's shard or name.
	Seed    uint64
	Threads int
	// HoldsData is set if the node's class reads training data. Others read at most test data.
	HoldsData bool
	Data      DataFlags
	// Progress, if set, is told how much of a long task is done.
	Progress func(task string, done, total int64)
}

// DataFlags say where a node's data is.
type DataFlags struct {
	Data       string `json:"data,omitempty"`
	Labels     string `json:"labels,omitempty"`
	Test       string `json:"test,omitempty"`
	TestLabels string `json:"test_labels,omitempty"`
	// Shard is "I/N", and Split is a rule such as "iid" or "dirichlet:ALPHA". Both may be empty.
	Shard string `json:"shard,omitempty"`
	Split string `json:"split,omitempty"`
	// Shared is set if every node of the swarm reads these same files, so that sites cannot disagree.
	Shared bool `json:"shared,omitempty"`
}

// Instance is an open component. The engine calls one method of it at a time. If it is an
// io.Closer too, it is closed when the node stops.
type Instance interface {
	// State is what a checkpoint must hold, or nil. It is called at each round's end, so it should
	// share immutable tensors instead of copying them; one that it gave before is not written again.
	State() ir.Value
	// Restore takes up a State, perhaps from an earlier generation of the job, with other settings.
	Restore(ir.Value) error
}

// Stateless is the Instance of a component that has nothing to save.
type Stateless struct{}

// State implements Instance.
func (Stateless) State() ir.Value { return nil }

// Restore implements Instance.
func (Stateless) Restore(ir.Value) error { return nil }

// Call is the execution that an op runs in.
type Call struct {
	context.Context
	Self  ir.PeerID
	Class string
	// Sender is the peer whose message began the execution, or empty.
	Sender ir.PeerID
	// Round is the number of rounds that the node has finished.
	Round int64
	// View is the other live members, ordered by id.
	View []Member
	// Rand is the execution's part of the node's random stream.
	Rand *rand.Rand
}

// Member is another node of the swarm, as it last announced itself.
type Member struct {
	ID          ir.PeerID
	Name, Class string
	Incarnation uint64
	// Round is the number of rounds that it has finished.
	Round int64
	Done  bool
}

type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// Fault marks err as the node's own lasting fault, such as a loss of NaN: it ends the node in the
// state failed. Any other error ends only its execution.
func Fault(err error) error { return fault{err} }

// IsFault reports whether err was marked by [Fault].
func IsFault(err error) bool { return errors.As(err, new(fault)) }
