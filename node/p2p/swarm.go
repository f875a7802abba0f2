// Package p2p is a node's place in its swarm: the libp2p host, admission, the job's distribution
// and the view of the other members.
//
// A daemon calls [Open]; then one of [Swarm.Found], [Swarm.Join] and [Swarm.Resume]; then, once it
// has checked and saved the job, [Swarm.Run]; and at the end [Swarm.Close]. All methods are safe
// for concurrent use.
//
// Every connection begins with an exchange of admissions (hello.go), whose stream then stays open
// as the connection's link (link.go). Other protocols wait for that (gate.go). An announcement goes
// at once over the links, which lose nothing. One that all must hear of, such as an arrival or the
// end of a member's work, also goes over GossipSub. The rest, and what GossipSub dropped, spreads as
// linked members compare their lists (news.go); a node that waits for a member's rounds links to it
// ([Swarm.Watch]). One loop dials, releases and times out (upkeep.go).
package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/ir"
	"bbnode/peerselect/admit"
	"bbnode/peerselect/membership"
)

// RelayClass is the class that runs no partition and is in nobody's view.
const RelayClass = "relay"

// ErrClosed is the error of a call that [Swarm.Close] cut short.
var ErrClosed = errors.New("the node has left the swarm")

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

// Swarm is this node's part of a swarm.
type Swarm struct {
	config Config
	key    *admit.Key
	id     ir.PeerID
	net    *endpoint
	gossip *gossip
	began  time.Time

	ctx       context.Context
	cancel    context.CancelFunc
	tasks     sync.WaitGroup
	closeOnce sync.Once
	saving    sync.Mutex // orders the calls of Config.Save; taken before mu

	changed, upkeepDue, announceDue, saveDue, saveNow signal
	ready                                             chan struct{}
	events                                            chan Event

	// mu guards the rest. Unexported methods that do not take it expect it held, unless they do IO.
	mu sync.Mutex
	// moved is closed and replaced when something that [Swarm.await] may wait for has happened.
	moved    chan struct{}
	standing standing
	self     self
	jobs     jobs
	table    membership.Table[*contact]
	contacts map[peer.ID]*contact
	watched  ir.Peers
	troubles troubles
}

// signal wakes one reader, and merges what is raised while it is busy.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Open listens. Every address must bind.
func Open(config Config) (*Swarm, error) {
	key, err := admit.NewKey(config.Identity)
	if err != nil {
		return nil, fmt.Errorf("the node's identity is damaged: %w", err)
	}
	if plain(config.Name, maxName) != config.Name {
		return nil, fmt.Errorf("the name %.80q is not printable text of at most %d bytes; choose another with --name", config.Name, maxName)
	}
	bootstrap, err := parseBootstrap(config.Bootstrap)
	if err != nil {
		return nil, err
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Swarm{
		config: config, key: key, id: ir.PeerID(key.ID().String()), began: time.Now(),
		changed: newSignal(), upkeepDue: newSignal(), announceDue: newSignal(), saveDue: newSignal(), saveNow: newSignal(),
		ready: make(chan struct{}), events: make(chan Event, queuedEvents), moved: make(chan struct{}),
		self:     self{profile: profile{version: membership.Version{Boot: rand.Uint64()}, state: stateJoining}},
		jobs:     jobs{updates: make(chan Job, 1)},
		contacts: map[peer.ID]*contact{},
	}
	if s.net, err = newEndpoint(key, config.Announce); err != nil {
		return nil, err
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if err := s.serve(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.update(func() { s.addBootstrap(bootstrap) })
	for _, loop := range []func(){s.upkeepLoop, s.announceLoop, s.publishLoop, s.fetchLoop, s.saveLoop, s.eventLoop} {
		s.tasks.Go(loop)
	}
	return s, nil
}

// serve sets up every protocol before it listens, so that the first peer finds them all.
func (s *Swarm) serve() (err error) {
	passive := gate{Host: s.net.Host, swarm: s}
	if s.gossip, err = newGossip(s.ctx, passive, s.onGossip); err != nil {
		return err
	}
	passive.SetStreamHandler(jobProtocol, s.serveJob)
	s.acceptLinks()
	if err := s.net.listen(s.config.Listen); err != nil {
		return err
	}
	addresses := s.net.addresses()
	s.update(func() { s.self.addresses = addresses })
	return s.net.traverse(passive, s.punchAddresses)
}

// Close says goodbye and stops, within a second or two.
func (s *Swarm) Close() (err error) {
	s.closeOnce.Do(func() {
		s.sayGoodbye()
		s.update(s.cancel) // under the lock, so that no task is spawned after it
		err = s.net.close()
		s.tasks.Wait()
		err = errors.Join(err, s.save())
	})
	return err
}

// now is the time on a monotonic clock.
func (s *Swarm) now() time.Duration { return time.Since(s.began) }

// spawn runs a task that Close waits for.
func (s *Swarm) spawn(task func()) {
	if s.ctx.Err() == nil {
		s.tasks.Go(task)
	}
}

// update runs change under the lock, and then lets everything that depends on the state follow.
func (s *Swarm) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.followChanges()
	close(s.moved)
	s.moved = make(chan struct{})
}

// await returns once reached, which is called under the lock, is true.
func (s *Swarm) await(ctx context.Context, reached func() bool) error {
	for {
		s.mu.Lock()
		ok, moved := reached(), s.moved
		s.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.ctx.Done():
			return ErrClosed
		}
	}
}

// awaitFor is await with a time limit.
func (s *Swarm) awaitFor(ctx context.Context, limit time.Duration, reached func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return s.await(ctx, reached)
}

// receive waits for a value, and reports false if the swarm closed first.
func receive[T any](s *Swarm, from <-chan T) (value T, ok bool) {
	select {
	case value = <-from:
		return value, true
	case <-s.ctx.Done():
		return value, false
	}
}
