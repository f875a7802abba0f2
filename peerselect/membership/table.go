// Package membership keeps track of which members of a swarm are alive. It is a state machine with
// no clock, goroutine or IO: the caller reports what it sees, and acts on the [Change] list.
//
// Members announce themselves, and the announcement with the highest [Version] counts. Each member
// watches only those that it has a link to. One that is silent on its link, or cannot be dialled,
// becomes a suspect, and the doubt is passed around. A link or a newer announcement clears it;
// otherwise the suspect is lost. So a member is lost only after it had the chance to object, or,
// on one node alone, when its link to that node broke and could not be made again.
package membership

import (
	"cmp"
	"slices"
	"time"

	"bbnode/ir"
)

// The limits of this package.
const (
	// SilenceLimit is how long a linked member may say nothing before it is a suspect.
	SilenceLimit = 6 * time.Second
	// SuspicionLimit is how long a suspect has to show that it is alive.
	SuspicionLimit = 6 * time.Second
	// AbsenceLimit is how long a node that is done waits for a silent member.
	AbsenceLimit = 30 * time.Second
	// MaxStep is the most time that one Tick counts. A longer gap means that this node was stalled
	// or asleep, which says nothing about the others.
	MaxStep = time.Second
	// MaxMembers bounds the table, the lost and the departed included.
	MaxMembers = 4096
)

// Version orders the announcements of one member.
type Version struct {
	Incarnation uint64
	// Boot is random for each process. It tells apart two daemons that share an identity.
	Boot    uint64
	Counter uint64
}

// Compare gives -1, 0 or 1 as v is older than, equal to or newer than w.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Incarnation, w.Incarnation), cmp.Compare(v.Boot, w.Boot), cmp.Compare(v.Counter, w.Counter))
}

// Health is what a node believes about a member.
type Health int

// A member that is Alive or a Suspect is live.
const (
	Alive Health = iota
	Suspect
	Lost
	Left
)

func (h Health) String() string { return [...]string{"alive", "suspect", "lost", "left"}[h] }

// Live reports whether a member of this health belongs in the view.
func (h Health) Live() bool { return h <= Suspect }

// Member is an entry of a [Table]. T is what the caller keeps of an announcement.
type Member[T any] struct {
	ID      ir.PeerID
	Version Version
	Health  Health
	Info    T

	linked bool
	// broken is set from the unexpected end of a link until the outcome of the next dial.
	broken bool
	// doubted is the newest version that is known not to prove life.
	doubted      Version
	heard, since time.Duration
}

// Change says that a member's health changed.
type Change struct {
	ID       ir.PeerID
	From, To Health
	// Witnessed is set if this node saw the cause itself, and so should tell the others.
	Witnessed bool
}

// Table holds the other members. It is not safe for concurrent use.
type Table[T any] struct {
	members []*Member[T] // ordered by id
	byID    map[ir.PeerID]*Member[T]
	// neighbours is nil if the live members have changed since they were chosen.
	neighbours []ir.PeerID
	changes    []Change
	// last is the caller's time at the last Tick; awake is the part of it that counts.
	last, awake time.Duration
}

func (t *Table[T]) search(id ir.PeerID) (int, bool) {
	return slices.BinarySearchFunc(t.members, id, func(m *Member[T], id ir.PeerID) int { return cmp.Compare(m.ID, id) })
}

// Get gives a member, or nil. The caller must not change it.
func (t *Table[T]) Get(id ir.PeerID) *Member[T] { return t.byID[id] }

// All gives the members ordered by id, valid until the table is next changed.
func (t *Table[T]) All() []*Member[T] { return t.members }

// Changes takes the changes since the last call. A new member comes from Left.
func (t *Table[T]) Changes() []Change {
	changes := t.changes
	t.changes = nil
	return changes
}

// Awake is the time that the table has counted.
func (t *Table[T]) Awake() time.Duration { return t.awake }

func (t *Table[T]) set(m *Member[T], health Health, witnessed bool) {
	if m.Health != health {
		t.changes = append(t.changes, Change{m.ID, m.Health, health, witnessed})
		m.Health, m.since, t.neighbours = health, t.awake, nil
	}
}

// Observe takes an announcement, and reports whether it was news. Its health is Left for a
// goodbye, Lost if it comes from a list in which its member is lost, and otherwise Alive.
func (t *Table[T]) Observe(id ir.PeerID, version Version, health Health, info T) bool {
	m := t.Get(id)
	if m == nil {
		if len(t.members) >= MaxMembers && !t.forgetOne() {
			return false
		}
		m = &Member[T]{ID: id, Health: Left, heard: t.awake}
		i, _ := t.search(id)
		if t.members = slices.Insert(t.members, i, m); t.byID == nil {
			t.byID = map[ir.PeerID]*Member[T]{}
		}
		t.byID[id] = m
	} else if version.Compare(m.Version) <= 0 {
		return false
	}
	m.Version, m.Info = version, info
	switch {
	case health == Left:
		t.set(m, Left, false)
	case health == Lost && !m.Health.Live():
		m.Health, m.doubted = Lost, version
	case health == Lost:
		t.Doubt(id, version)
	case version.Compare(m.doubted) > 0:
		m.heard = t.awake
		t.set(m, Alive, false)
	}
	return true
}

// forgetOne makes room by dropping the member that has been gone longest.
func (t *Table[T]) forgetOne() bool {
	var oldest *Member[T]
	for _, m := range t.members {
		if !m.Health.Live() && (oldest == nil || m.heard < oldest.heard) {
			oldest = m
		}
	}
	if oldest != nil {
		t.Forget(oldest.ID)
	}
	return oldest != nil
}

// Forget removes a member without a trace.
func (t *Table[T]) Forget(id ir.PeerID) {
	if i, ok := t.search(id); ok {
		t.members, t.neighbours = slices.Delete(t.members, i, i+1), nil
		delete(t.byID, id)
	}
}
