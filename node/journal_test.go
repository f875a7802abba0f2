package node

import (
	"slices"
	"testing"

	"bbnode/node/admin"
)

func TestJournalKeepsTheNewestEvents(t *testing.T) {
	var j journal
	for range 3 * maxEvents {
		j.add(admin.Event{})
	}
	events := slices.Collect(j.read(t.Context(), false))
	if len(events) != maxEvents || events[0].Sequence != 2*maxEvents+1 {
		t.Fatalf("it has %d events, from number %d", len(events), events[0].Sequence)
	}
	last := uint64(0)
	for event := range j.read(t.Context(), true) {
		if last = event.Sequence; last == 3*maxEvents {
			j.add(admin.Event{})
			j.close()
		}
	}
	if last != 3*maxEvents+1 {
		t.Errorf("a follower got as far as %d", last)
	}
}
