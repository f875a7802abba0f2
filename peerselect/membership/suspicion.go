package membership

import (
	"time"

	"bbnode/ir"
)

// Heard says that something arrived on a link to the process that the member last announced.
func (t *Table[T]) Heard(id ir.PeerID) {
	if m := t.Get(id); m != nil && m.Health != Left {
		m.linked, m.broken, m.heard = true, false, t.awake
		t.set(m, Alive, true)
	}
}

// Released says that the last link to a member was closed by agreement.
func (t *Table[T]) Released(id ir.PeerID) {
	if m := t.Get(id); m != nil {
		m.linked = false
	}
}

// Broken says that the last link to a member ended without agreement.
func (t *Table[T]) Broken(id ir.PeerID) {
	if m := t.Get(id); m != nil {
		m.linked, m.broken = false, true
		t.suspect(m, m.Version, true)
	}
}

// Unreachable says that a dial failed. After a broken link, that loses the member at once.
func (t *Table[T]) Unreachable(id ir.PeerID) {
	m := t.Get(id)
	if m == nil || m.linked {
		return
	}
	if m.broken && m.Health == Suspect {
		t.set(m, Lost, true)
	}
	m.broken = false
	t.suspect(m, m.Version, true)
}

// Doubt says that another node suspects a version of a member. A link of this node's own, or a
// newer announcement, weighs more.
func (t *Table[T]) Doubt(id ir.PeerID, version Version) {
	m := t.Get(id)
	if m == nil || m.linked || version.Compare(m.Version) < 0 {
		return
	}
	// A doubt may overtake the announcement that it concerns, but it must not be able to outrank
	// all that the member will ever say.
	if version.Incarnation != m.Version.Incarnation || version.Boot != m.Version.Boot || version.Counter > m.Version.Counter+1 {
		version = m.Version
	}
	t.suspect(m, version, false)
}

func (t *Table[T]) suspect(m *Member[T], version Version, witnessed bool) {
	if m.Health == Alive {
		m.doubted = version
		if !m.linked {
			m.heard = t.awake // the last moment at which nothing spoke against it
		}
		t.set(m, Suspect, witnessed)
	}
}

// Tick passes time; now is on any monotonic clock that began at 0. Call it several times a second.
// It reports whether this node was stalled, in which case others may have given it up.
func (t *Table[T]) Tick(now time.Duration) (stalled bool) {
	gap := now - t.last
	t.last, t.awake = now, t.awake+min(gap, MaxStep)
	for _, m := range t.members {
		switch {
		case m.Health == Alive && m.linked && t.awake-m.heard >= SilenceLimit:
			t.suspect(m, m.Version, true)
		case m.Health == Suspect && t.awake-m.since >= SuspicionLimit:
			t.set(m, Lost, false)
		}
	}
	return gap > SilenceLimit
}

// Suspected gives the time for which a suspect has been one.
func (t *Table[T]) Suspected(m *Member[T]) time.Duration { return t.awake - m.since }

// Absent reports whether a member has left, or is lost and has been silent for AbsenceLimit.
func (t *Table[T]) Absent(m *Member[T]) bool {
	return m.Health == Left || m.Health == Lost && t.awake-m.heard >= AbsenceLimit
}
