// Package config holds the settings of one node. Each is a flag of `bbnode run`, a BBNODE_*
// variable and a key of a TOML file, and is taken from the first of these that gives it; what the
// state folder has saved comes last.
package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"bbnode/engine/ops/data"
	"bbnode/engine/role"
	"bbnode/node/internal/userfile"
)

const maxThreads = 1024

// Config is a node's settings. A field that is zero takes what the state folder has saved, or else
// its default; the tags declare each [Key].
type Config struct {
	State string `key:"state" json:"-" path:"" doc:"the node's state is in DIR (default: the user's state folder)"`
	Job   string `key:"job" json:"-" path:"" doc:"found a swarm that runs the job in FILE"`
	Join  string `key:"join" json:"-" doc:"join the swarm of a TICKET; @FILE reads it from a file"`
	Class string `key:"class" json:"class,omitempty" doc:"the node's CLASS (default: the ticket's, or the one that starts the program)"`
	Name  string `key:"name" json:"name,omitempty" doc:"the NAME that other nodes show (default: the host's)"`

	Listen    []string `key:"listen" json:"listen,omitempty" doc:"listen on MULTIADDR (default: port 4747, TCP and QUIC, on all interfaces)"`
	Announce  []string `key:"announce" json:"announce,omitempty" doc:"the public MULTIADDR for tickets and peers, if it is not the node's own"`
	Bootstrap []string `key:"bootstrap" json:"bootstrap,omitempty" doc:"the MULTIADDR of a member to dial, besides those of the ticket"`

	Data       string `key:"data" json:"data,omitempty" path:"" doc:"the training data at PATH"`
	Labels     string `key:"labels" json:"labels,omitempty" path:"" doc:"its labels, if they are a separate file at PATH"`
	Test       string `key:"test" json:"test,omitempty" path:"" doc:"the test data at PATH"`
	TestLabels string `key:"test-labels" json:"test_labels,omitempty" path:"" doc:"its labels, if they are a separate file at PATH"`
	Shard      string `key:"shard" json:"shard,omitempty" doc:"use only part I/N of the training data, from 0"`
	Split      string `key:"split" json:"split,omitempty" doc:"the RULE that divides it: iid, dirichlet:ALPHA, labels:K or random-labels:K"`
	// SharedData says that every node of the swarm reads the same data files.
	SharedData bool `json:"shared_data,omitempty"`

	Threads         int           `key:"threads" json:"threads,omitempty" doc:"compute on N threads (default: one for each core)"`
	CheckpointEvery time.Duration `key:"checkpoint-every" json:"checkpoint_every,omitempty" doc:"save a round at most once in DURATION, such as 10m (default: every round)"`
	ExitWhenDone    bool          `key:"exit-when-done" json:"exit_when_done,omitempty" doc:"exit once the swarm has finished the job, or this node has failed"`
	// AllowDataExport is not saved as such: the folder keeps the list of what was agreed to.
	AllowDataExport bool   `key:"allow-data-export" json:"-" doc:"agree that the job sends rows, labels or activations off this node"`
	LogFormat       string `key:"log-format" json:"-" doc:"the FORMAT of the log: text or json"`
	// Metrics is not saved: the port is open only while it is asked for.
	Metrics string `key:"metrics" json:"-" doc:"also serve Prometheus metrics at this ADDRESS on TCP, such as 127.0.0.1:9747"`

	// given has the keys that a source has set, perhaps to zero.
	given map[string]bool
}

// UsageError says that a command was called wrongly, as opposed to having failed.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// Usagef makes a [UsageError].
func Usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// DataFlags say where the node's data is.
func (c *Config) DataFlags() role.DataFlags {
	return role.DataFlags{
		Data: c.Data, Labels: c.Labels, Test: c.Test, TestLabels: c.TestLabels,
		Shard: c.Shard, Split: c.Split, Shared: c.SharedData,
	}
}

// Check refuses settings that make no sense, alone or together. It reads no file.
func (c *Config) Check() error {
	switch {
	case c.Job != "" && c.Join != "":
		return Usagef("give --job to found a swarm or --join to join one, not both; a joiner gets the job from the swarm")
	case c.Threads < 0 || c.Threads > maxThreads:
		return Usagef("--threads must be from 1 to %d, not %d", maxThreads, c.Threads)
	case c.CheckpointEvery < 0:
		return Usagef("--checkpoint-every must not be negative")
	}
	if err := data.CheckFlags(c.DataFlags()); err != nil {
		return &UsageError{err}
	}
	return nil
}

// NodeName is the name that was given, or else the host's.
func (c *Config) NodeName() string {
	if c.Name != "" {
		return c.Name
	}
	host, _ := os.Hostname() // a node without a name is shown by its id
	return host
}

// ThreadCount is the number of threads that was given, or else that of the cores.
func (c *Config) ThreadCount() int {
	if c.Threads > 0 {
		return c.Threads
	}
	return runtime.GOMAXPROCS(0)
}

// Ticket is the ticket that Join gives, itself or as @FILE.
func (c *Config) Ticket() (string, error) { return ReadArgument(c.Join) }

// ReadArgument gives an argument as it is, or for @FILE the text of that file.
func ReadArgument(argument string) (string, error) {
	file, ok := strings.CutPrefix(argument, "@")
	if !ok {
		return argument, nil
	}
	text, err := userfile.ReadText(file)
	return strings.TrimSpace(string(text)), err
}

// SystemState is the state folder of the system service.
const SystemState = "/var/lib/bbnode"

// DefaultState is the user's state folder, or the system service's where only that exists.
func DefaultState() (string, error) {
	own, err := userState()
	if _, missing := os.Stat(own); missing != nil {
		if _, missing := os.Stat(SystemState); missing == nil {
			return SystemState, nil
		}
	}
	if err != nil {
		return "", Usagef("there is no default state folder (%w); name one with --state", err)
	}
	return own, nil
}

func userState() (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	var err error
	switch {
	case filepath.IsAbs(base):
	case runtime.GOOS == "windows" || runtime.GOOS == "darwin":
		base, err = os.UserConfigDir()
	default:
		base, err = os.UserHomeDir()
		base = filepath.Join(base, ".local", "state")
	}
	return filepath.Join(base, "bbnode"), err
}
