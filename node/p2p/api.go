// Package p2p is a node's place in its swarm: the libp2p host, admission, the job's distribution
// and the view of the other members.
//
// A daemon calls [Open]; then one of [Swarm.Found], [Swarm.Join] and [Swarm.Resume]; then, once it
// has checked and saved the job, [Swarm.Run]; and at the end [Swarm.Close]. All methods are safe
// for concurrent use.
package p2p

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/engine/role"
	"bbnode/ir"
)

// RelayClass is the class that runs no partition and is in nobody's view.
const RelayClass = "relay"

// DefaultPort is where a node listens, by TCP and QUIC on all interfaces, unless told otherwise.
const DefaultPort = 4747

// Identity is a node's private key. The daemon saves it.
type Identity []byte

// NewIdentity makes a random identity.
func NewIdentity() Identity { return nil }

// IdentityFromSeed derives an identity that anyone who knows the seed can derive too.
func IdentityFromSeed(seed string) Identity { return nil }

// Config is what [Open] needs.
type Config struct {
	Identity Identity
	Name     string
	// Listen, Announce and Bootstrap are multiaddresses; those of Bootstrap end in /p2p/PEER.
	Listen, Announce, Bootstrap []string
	// Save makes state durable for [Swarm.Resume]. It is first called by [Swarm.Run], and never
	// concurrently. The state holds secrets.
	Save func(state []byte) error
	// Notify, if set, is told of events in order, on a goroutine of the swarm's.
	Notify func(Event)
	// Progress, if set, is told how much of a job has been fetched.
	Progress func(done, total int64)
	// Log may be nil.
	Log *slog.Logger
}

// Job is a generation of the swarm's job. The daemon saves Data and Seal together; the other
// fields follow from them.
type Job struct {
	// Data is opaque, and must not be changed while the swarm serves it.
	Data []byte
	// Seal is the owner's signature.
	Seal       []byte
	Digest     string
	Generation uint64
}

// Event is something that happened in the swarm.
type Event struct {
	// Kind is "joined", "suspected", "lost", "left", or the kind of a new [Warning].
	Kind, Text string
	Peer       ir.PeerID
	Warning    bool
}

// Warning is a present trouble, with its root cause.
type Warning struct {
	Kind string    `json:"kind"`
	Peer ir.PeerID `json:"peer_id,omitempty"`
	Text string    `json:"text"`
}

// Peer describes another member.
type Peer struct {
	ID         ir.PeerID `json:"peer_id"`
	Name       string    `json:"name"`
	Class      string    `json:"class"`
	State      string    `json:"state"`
	Round      int64     `json:"round"`
	Generation uint64    `json:"generation"`
	// Health is "alive", "suspect", "lost" or "left".
	Health string `json:"health"`
	// Path is "direct", "relayed", or empty if there is no connection now.
	Path          string   `json:"path"`
	RoundTrip     float64  `json:"round_trip_seconds"`
	BytesSent     int64    `json:"bytes_sent"`
	BytesReceived int64    `json:"bytes_received"`
	Addresses     []string `json:"addresses"`
}

// Swarm is this node's part of a swarm.
type Swarm struct{}

var errUnbuilt = errors.New("the swarm is not built yet")

// Open listens. Every address must bind.
func Open(Config) (*Swarm, error) { return nil, errUnbuilt }

// Found begins a new swarm with this node as its owner and a member of class. [Swarm.Sign] gives
// its first job.
func (s *Swarm) Found(class string) error { return errUnbuilt }

// Join gets admitted by a ticket and fetches the job. It tries until a member answers, one refuses
// for good, or ctx ends; meanwhile [Swarm.Warnings] says what is in the way.
func (s *Swarm) Join(ctx context.Context, ticket string) (Job, error) { return Job{}, errUnbuilt }

// Resume takes up what Config.Save was last given, and the saved job's Data and Seal.
func (s *Swarm) Resume(state, data, seal []byte) (Job, error) { return Job{}, errUnbuilt }

// Sign makes the next generation of the job, to be saved and given to [Swarm.Run]. Only the owner can.
func (s *Swarm) Sign(digest string, data []byte) (Job, error) { return Job{}, errUnbuilt }

// Run saves the state, announces this node as running job, and serves the job to others. It is
// called again, with a higher incarnation, for each new generation. Call [Swarm.SetProgress] first.
func (s *Swarm) Run(job Job, edgeHash [32]byte, incarnation uint64) error { return errUnbuilt }

// Updates delivers, fetched and verified, each generation newer than the one that runs. Until the
// daemon runs it, the members that do are out of its view, and it is out of theirs.
func (s *Swarm) Updates() <-chan Job { return nil }

// State is what Config.Save would be given now.
func (s *Swarm) State() []byte { return nil }

// SetProgress announces the node's finished rounds and its state: "joining", "waiting", "running",
// "done" or "failed". It never blocks, and costs nothing if neither has changed.
func (s *Swarm) SetProgress(round int64, state string) {}

// Ready is closed once the first view is there.
func (s *Swarm) Ready() <-chan struct{} { return nil }

// Changed receives after View, Settled or Err may have changed. It is for one reader.
func (s *Swarm) Changed() <-chan struct{} { return nil }

// View is the other live members that run the same job, relays left out, ordered by id.
func (s *Swarm) View() []role.Member { return nil }

// Members counts the live nodes, relays and this one included.
func (s *Swarm) Members() int { return 0 }

// Settled reports whether every other member is done, has left, or has been silent for 30 s.
func (s *Swarm) Settled() bool { return false }

// Err is not nil once this node has been revoked.
func (s *Swarm) Err() error { return nil }

// ID is this node's.
func (s *Swarm) ID() ir.PeerID { return "" }

// Class is the class that this node was admitted to.
func (s *Swarm) Class() string { return "" }

// Addresses are where others reach this node, each ending in /p2p/PEER.
func (s *Swarm) Addresses() []string { return nil }

// Peers describes every other known member, lost and departed ones too, ordered by name.
func (s *Swarm) Peers() []Peer { return nil }

// Warnings are the present troubles.
func (s *Swarm) Warnings() []Warning { return nil }

// Invite makes a ticket for class, valid for so long, or for ever if that is 0. Only the owner can.
// The warning is not empty if no other machine could use the ticket's addresses.
func (s *Swarm) Invite(class string, valid time.Duration) (ticket, warning string, err error) {
	return "", "", errUnbuilt
}

// Revoke puts out a member, given by id or name, or all holders of a ticket. It returns the known
// members that are out. Only the owner can.
func (s *Swarm) Revoke(target string) ([]ir.PeerID, error) { return nil, errUnbuilt }

// Host is the libp2p host for the wire. Its streams, in both directions, wait for the peer's
// admission; it does not dial.
func (s *Swarm) Host() host.Host { return nil }

// Connect returns once there is an admitted connection to a member.
func (s *Swarm) Connect(ctx context.Context, id peer.ID) error { return errUnbuilt }

// ClassOf gives the admitted class of a connected peer. It waits a few seconds for the peer to be
// admitted and to announce the job that this node runs, so a first message cannot come too early.
func (s *Swarm) ClassOf(ctx context.Context, id peer.ID) (string, error) { return "", errUnbuilt }

// CutOff disconnects a peer that has misbehaved, and keeps it out of the view for a while.
func (s *Swarm) CutOff(id peer.ID, reason error) {}

// Close says goodbye and stops, within a second or two.
func (s *Swarm) Close() error { return nil }
