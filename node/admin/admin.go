// Package admin is how programs on a node's machine talk to it: HTTP with JSON, on a Unix socket in
// the state folder that only the daemon's user can open. It has the messages, the server's
// handler, and a typed [Client].
//
// Names, warnings and errors may quote peers. They are data: escape them where they are shown.
package admin

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"bbnode/ir"
	"bbnode/node/p2p"
	"bbnode/wire"
)

// The states of a node.
const (
	Joining = "joining"
	Waiting = "waiting"
	Running = "running"
	Done    = "done"
	Failed  = "failed"
)

// States lists the states.
func States() []string { return []string{Joining, Waiting, Running, Done, Failed} }

// CheckState refuses a word that is not a state.
func CheckState(state string) error {
	states := States()
	if slices.Contains(states, state) {
		return nil
	}
	return fmt.Errorf("%q is not a state; a node is one of %s", state, strings.Join(states, ", "))
}

// Node is what [Handler] serves.
type Node interface {
	// Status leaves out the model's hash, which ModelHash computes.
	Status() Status
	ModelHash() string
	// Await returns once the node is in that state, or has failed.
	Await(ctx context.Context, state string) error
	Peers() []Peer
	// Events gives the recent events, and with follow all later ones until ctx ends or the node stops.
	Events(ctx context.Context, follow bool) iter.Seq[Event]
	History() ([]Round, error)
	Export(w io.Writer, slot, format string) error
	// Program is nil while the node is joining.
	Program() *ir.Compiled
	Invoke(ctx context.Context, port string, fields map[string]ir.Value) (map[string]ir.Value, error)

	Invite(class string, valid time.Duration) (Invitation, error)
	Revoke(target string) ([]ir.PeerID, error)
	// Update takes a job's byte form.
	Update(ctx context.Context, job []byte, allowDataExport bool) (Updated, error)
	// Stop returns once the node has let go of its state folder.
	Stop()
}

// Status is what a node is doing.
type Status struct {
	PeerID     ir.PeerID `json:"peer_id"`
	Name       string    `json:"name"`
	Class      string    `json:"class"`
	Program    string    `json:"program"`
	JobDigest  string    `json:"job_digest"`
	Generation uint64    `json:"generation"`
	Addresses  []string  `json:"addresses"`

	State string `json:"state"`
	// WaitingFor is what holds the node up, if anything does.
	WaitingFor string `json:"waiting_for"`
	// Error is the cause of the state failed.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings"`

	// Round counts finished rounds, of Rounds in all; SavedRound is the last that is on disk.
	Round      int64 `json:"round"`
	Rounds     int64 `json:"rounds"`
	SavedRound int64 `json:"saved_round"`
	// RoundSeconds is the median wall time from one round's end to the next.
	RoundSeconds float64 `json:"round_seconds"`
	// SecondsLeft is 0 while the node waits, or its round is overdue.
	SecondsLeft float64 `json:"seconds_left,omitempty"`
	// Members counts the live nodes, this one included.
	Members int `json:"members"`

	ModelSHA256  string             `json:"model_sha256"`
	Metrics      map[string]float64 `json:"metrics"`
	Wire         wire.Counters      `json:"wire"`
	Tasks        []Task             `json:"tasks,omitempty"`
	PeakRSSBytes int64              `json:"peak_rss_bytes"`
}

// Task is a long piece of work that is under way: loading data, or a large transfer.
type Task struct {
	Name  string `json:"name"`
	Done  int64  `json:"done"`
	Total int64  `json:"total"`
}

// Peer is another member of the swarm.
type Peer = p2p.Peer

// Event is something that happened on a node.
type Event struct {
	// Sequence counts the events of one run of the daemon, from 1.
	Sequence uint64    `json:"sequence"`
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Text     string    `json:"text"`
	Warning  bool      `json:"warning,omitempty"`
	Peer     ir.PeerID `json:"peer_id,omitempty"`
	// Round and Metrics are those of the kind "round".
	Round   int64              `json:"round,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
	// Value is what the program gave with an output or an event of its own; see [Plain].
	Value any `json:"value,omitempty"`
}

// Round is a row of a node's history.
type Round struct {
	Round   int64              `json:"round"`
	Ended   time.Time          `json:"ended"`
	Seconds float64            `json:"seconds"`
	Metrics map[string]float64 `json:"metrics"`
}

// Invitation is a ticket, with what its holder should know.
type Invitation struct {
	Ticket  string `json:"ticket"`
	Class   string `json:"class"`
	Warning string `json:"warning,omitempty"`
}

// Updated names the job that a swarm runs after an update.
type Updated struct {
	JobDigest  string `json:"job_digest"`
	Generation uint64 `json:"generation"`
	// Changed is false if the swarm ran that job already.
	Changed bool `json:"changed"`
}

type inviteRequest struct {
	Class string `json:"class"`
	// Seconds is how long the ticket is valid: 0 for ever, and [DefaultValidity] if left out.
	Seconds *float64 `json:"seconds"`
}

// DefaultValidity is how long a ticket is valid unless its maker says otherwise.
const DefaultValidity = 7 * 24 * time.Hour

type revokeRequest struct {
	Target string `json:"target"`
}

type failure struct {
	Error string `json:"error"`
}
