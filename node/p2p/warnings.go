package p2p

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"bbnode/ir"
)

// The kinds of [Warning].
const (
	KindLoopback = "loopback_only"
	KindNoRoute  = "no_route"
	KindRefused  = "refused"
	KindVersion  = "other_version"
	KindOtherJob = "other_job"
	KindTwin     = "duplicate_identity"
	KindRevoked  = "revoked"
	KindCutOff   = "cut_off"
	KindFetch    = "job_fetch"
	KindSave     = "save_failed"
)

// Warning is a present trouble, with its root cause.
type Warning struct {
	Kind string    `json:"kind"`
	Peer ir.PeerID `json:"peer_id,omitempty"`
	Text string    `json:"text"`
}

// Event is something that happened in the swarm.
type Event struct {
	// Kind is "joined", "suspected", "lost", "left", or the kind of a new [Warning].
	Kind, Text string
	Peer       ir.PeerID
	Warning    bool
}

// plain makes a peer's text safe to show: printable, on one line, and at most limit bytes.
func plain(text string, limit int) string {
	text = strings.ToValidUTF8(text[:min(len(text), limit)], "?")
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// emit drops an event if the daemon is far behind.
func (s *Swarm) emit(event Event) {
	select {
	case s.events <- event:
	default:
	}
}

func (s *Swarm) eventLoop() {
	for {
		event, ok := receive(s, s.events)
		if !ok {
			return
		}
		if s.config.Notify != nil {
			s.config.Notify(event)
		}
	}
}

// troubles are the warnings that come from an incident, and not from the present state.
type troubles struct {
	incidents []incident
	// reported are the warnings that have had their event, without their texts.
	reported []Warning
}

type incident struct {
	Warning
	until time.Duration
}

func (t *troubles) clear(kind string, peer ir.PeerID) {
	t.incidents = slices.DeleteFunc(t.incidents, func(i incident) bool { return i.Kind == kind && i.Peer == peer })
}

// warn shows an incident for a while, in place of an earlier one of its kind and peer.
func (s *Swarm) warn(kind string, peer ir.PeerID, text string) {
	t := &s.troubles
	t.clear(kind, peer)
	t.incidents = append(t.incidents, incident{Warning{kind, peer, text}, s.now() + troubleTime})
	t.incidents = t.incidents[max(0, len(t.incidents)-maxTroubles):]
	s.upkeepDue.raise()
}

// reportWarnings makes an event of each warning that is new.
func (s *Swarm) reportWarnings() {
	var reported []Warning
	for _, w := range s.warnings() {
		key := Warning{Kind: w.Kind, Peer: w.Peer}
		if !slices.Contains(s.troubles.reported, key) {
			s.emit(Event{Kind: w.Kind, Text: w.Text, Peer: w.Peer, Warning: true})
		}
		reported = append(reported, key)
	}
	s.troubles.reported = reported
}

// Warnings are the present troubles.
func (s *Swarm) Warnings() []Warning {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.warnings()
}

func (s *Swarm) warnings() []Warning {
	if s.standing.err != nil && s.standing.admission != nil {
		return []Warning{{Kind: KindRevoked, Text: s.standing.err.Error()}}
	}
	warnings := slices.Concat(s.routeWarnings(), s.jobWarnings())
	for _, i := range s.troubles.incidents {
		if s.now() < i.until {
			warnings = append(warnings, i.Warning)
		}
	}
	return warnings
}

func (s *Swarm) routeWarnings() (warnings []Warning) {
	alone, everyoneLeft := true, true
	var failed []*contact
	for _, c := range s.contacts {
		alone = alone && len(c.links) == 0
		everyoneLeft = everyoneLeft && c.news != nil && c.news.left
		if c.dial.err != nil && c.refusedBy == nil {
			failed = append(failed, c)
		}
	}
	slices.SortFunc(failed, func(a, b *contact) int { return cmp.Compare(a.id, b.id) })
	if !alone {
		for _, c := range failed {
			if m := s.table.Get(c.text); m != nil && m.Health.Live() && c.dial.failures > 1 && len(warnings) < maxTroubles {
				warnings = append(warnings, Warning{KindNoRoute, c.text, fmt.Sprintf("no route to %s, direct or relayed: %v", c.label(), c.dial.err)})
			}
		}
		return warnings
	}
	if s.running() && len(s.contacts) == 0 && every(s.self.addresses, isLoopback) {
		warnings = append(warnings, Warning{Kind: KindLoopback, Text: "only loopback addresses: other machines cannot join; give --listen an address that they can reach"})
	}
	switch {
	case len(failed) == 0:
	case everyoneLeft:
		warnings = append(warnings, Warning{Kind: KindNoRoute, Text: "nobody is left: every other member has left the swarm"})
	default:
		lead := "no route to any member"
		if len(s.table.All()) > 0 {
			lead = "nobody is left, or there is no route to any member"
		}
		warnings = append(warnings, Warning{Kind: KindNoRoute, Text: fmt.Sprintf("%s; still trying (%s: %v)", lead, failed[0].label(), failed[0].dial.err)})
	}
	return warnings
}

// jobWarnings names, for each way in which a job can differ from this node's, the first member
// whose job does.
func (s *Swarm) jobWarnings() (warnings []Warning) {
	if !s.running() {
		return nil
	}
	own, seen := s.self.program, map[string]bool{}
	for c := range s.live() {
		var cause string
		switch theirs := c.news.program; {
		case theirs.generation < own.generation:
			cause = fmt.Sprintf("still runs generation %d of the job, and takes no part until it has taken up generation %d", theirs.generation, own.generation)
		case theirs.generation > own.generation:
			cause = fmt.Sprintf("runs generation %d of the job; this node takes no part until it has taken that up", theirs.generation)
		case theirs.digest != own.digest:
			cause = fmt.Sprintf("is refused: it runs another job (digest %.12s, not %.12s); `bbnode update` on the founder gives all the same", theirs.digest.Value(), own.digest.Value())
		case theirs.edgeHash != own.edgeHash && c.admission.Class != RelayClass && s.standing.admission.Class != RelayClass:
			cause = "is refused: it compiled the job to other wire edges; install one release of bbnode on both"
		}
		if cause != "" && !seen[cause] && len(warnings) < maxTroubles {
			seen[cause], warnings = true, append(warnings, Warning{KindOtherJob, c.text, c.label() + " " + cause})
		}
	}
	return warnings
}
