package node

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bbnode/engine"
	"bbnode/ir"
	"bbnode/node/admin"
)

// The kinds of event that the daemon adds to those of the engine and the swarm.
const (
	EventJob   = "job"   // a generation of the job begins
	EventNote  = "note"  // a component says how it understood the node's data
	EventState = "state" // the node first waits, first runs, is done or has failed
	EventRound = "round"
	EventStore = "store" // a checkpoint could not be written or read
)

// journal has the recent events. Adding one never waits for a reader: one that falls behind by
// more than maxEvents finds a gap in their numbers.
type journal struct {
	added beacon

	mu     sync.Mutex
	events []admin.Event
	last   uint64
	closed bool
}

func (j *journal) add(event admin.Event) {
	j.mu.Lock()
	j.last++
	event.Sequence, event.Time = j.last, time.Now()
	j.events = append(j.events[max(0, len(j.events)+1-maxEvents):], event)
	j.mu.Unlock()
	j.added.raise()
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.added.raise()
}

func (j *journal) since(sequence uint64) (events []admin.Event, closed bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := uint64(len(j.events))
	return slices.Clone(j.events[kept-min(kept, j.last-sequence):]), j.closed
}

func (j *journal) read(ctx context.Context, follow bool) iter.Seq[admin.Event] {
	return func(yield func(admin.Event) bool) {
		for seen := uint64(0); ; {
			added := j.added.next()
			events, closed := j.since(seen)
			for _, event := range events {
				if seen = event.Sequence; !yield(event) {
					return
				}
			}
			if closed || !follow {
				return
			}
			select {
			case <-added:
			case <-ctx.Done():
				return
			}
		}
	}
}

// logTo writes every event to a log, until the journal is closed.
func (j *journal) logTo(log *slog.Logger) {
	ctx := context.Background()
	for event := range j.read(ctx, true) {
		level, attrs := slog.LevelInfo, []slog.Attr{slog.String("kind", event.Kind)}
		if event.Warning {
			level = slog.LevelWarn
		}
		for _, name := range slices.Sorted(maps.Keys(admin.Headline(event.Metrics))) {
			attrs = append(attrs, slog.Float64(name, event.Metrics[name]))
		}
		if event.Value != nil {
			attrs = append(attrs, slog.Any("value", event.Value))
		}
		log.LogAttrs(ctx, level, event.Text, attrs...)
	}
}

// Events gives the recent events, and with follow all later ones until ctx ends or the node stops.
func (n *Node) Events(ctx context.Context, follow bool) iter.Seq[admin.Event] {
	return n.journal.read(ctx, follow)
}

func eventOf(event engine.Event) admin.Event {
	converted := admin.Event{Kind: event.Kind, Text: event.Text, Warning: event.Warning, Peer: event.Peer}
	if size := ir.SizeOf(event.Value); size > maxEventValue {
		converted.Value = fmt.Sprintf("%d bytes, too large for an event", size)
	} else {
		converted.Value = admin.Plain(event.Value, nil)
	}
	return converted
}
