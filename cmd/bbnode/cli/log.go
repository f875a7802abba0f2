package cli

import (
	"context"
	"log/slog"
	"time"

	"bbnode/node"
	"bbnode/node/admin"
	"bbnode/node/config"
)

// roundInterval is the least time between two lines about rounds on a terminal, where quick rounds
// would push all else off the screen. The history has them all.
const roundInterval = time.Second

func logHandler(format string, display *screen) (slog.Handler, error) {
	switch {
	case format == "json":
		return slog.NewJSONHandler(display, nil), nil
	case format == "" && display.live():
		return &terminalLog{Handler: slog.DiscardHandler, display: display}, nil
	case format == "" || format == "text":
		return slog.NewTextHandler(display, nil), nil
	}
	return nil, config.Usagef("--log-format must be text or json, not %q", format)
}

// terminalLog shows a node's events as `bbnode events` does.
type terminalLog struct {
	slog.Handler
	display *screen
	// lastRound is when a round was last shown. A node logs its rounds from one goroutine.
	lastRound time.Time
}

func (*terminalLog) Enabled(context.Context, slog.Level) bool { return true }

func (l *terminalLog) Handle(_ context.Context, record slog.Record) error {
	event := admin.Event{Time: record.Time, Text: record.Message, Warning: record.Level >= slog.LevelWarn, Metrics: map[string]float64{}}
	for attr := range record.Attrs {
		switch {
		case attr.Key == "value":
			event.Value = attr.Value.Any()
		case attr.Value.Kind() == slog.KindFloat64:
			event.Metrics[attr.Key] = attr.Value.Float64()
		case attr.Key == "kind":
			event.Kind = attr.Value.String()
		}
	}
	if event.Kind == node.EventRound {
		if event.Time.Sub(l.lastRound) < roundInterval {
			return nil
		}
		l.lastRound = event.Time
	}
	_, err := l.display.Write([]byte(eventLine(event, time.TimeOnly)))
	return err
}
