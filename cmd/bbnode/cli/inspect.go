package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
)

func (a *app) peersCommand() *cli.Command {
	return &cli.Command{
		Name: "peers", Usage: "List the other members of the swarm", Flags: nodeFlags(jsonFlag()),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			peers, err := daemon.Peers(c.Context)
			if err != nil {
				return err
			}
			return a.show(c, peers, func() string { return peersText(peers) })
		}),
	}
}

func peersText(peers []admin.Peer) string {
	if len(peers) == 0 {
		return "No other member is known. On the founder, `bbnode invite` prints a ticket.\n"
	}
	t := table{{"NAME", "CLASS", "STATE", "ROUND", "PATH", "ROUND TRIP", "SENT", "RECEIVED", "ID"}}
	for _, p := range peers {
		state, trip := p.State, "-"
		if p.Health != "alive" {
			state = p.Health
		}
		if p.RoundTrip > 0 {
			trip = durationText(p.RoundTrip)
		}
		t.add(p.Name, p.Class, state, fmt.Sprint(p.Round), cmp.Or(p.Path, "-"), trip, sizeText(p.BytesSent), sizeText(p.BytesReceived), string(p.ID))
	}
	return t.String()
}

func (a *app) eventsCommand() *cli.Command {
	return &cli.Command{
		Name: "events", Usage: "Show what has happened on the node",
		Flags: nodeFlags(jsonFlag(), switchFlag("follow", "go on showing events as they happen; with --json, each on a line")),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			if c.Bool("follow") {
				return a.followEvents(c, daemon)
			}
			events, text := []admin.Event{}, new(strings.Builder)
			err := daemon.Events(c.Context, false, func(event admin.Event) error {
				events = append(events, event)
				text.WriteString(eventLine(event, time.DateTime))
				return nil
			})
			if err != nil {
				return err
			}
			return a.show(c, events, text.String)
		}),
	}
}

func (a *app) followEvents(c *cli.Context, daemon *admin.Client) error {
	err := daemon.Events(c.Context, true, func(event admin.Event) error {
		if c.Bool("json") {
			return json.NewEncoder(a.stdout).Encode(event)
		}
		_, err := io.WriteString(a.stdout, eventLine(event, time.DateTime))
		return err
	})
	if c.Err() != nil {
		return nil // an interrupt is how following ends
	}
	return err
}

func eventLine(event admin.Event, timeLayout string) string {
	text := event.Text
	if event.Warning {
		text = "warning: " + text
	}
	if len(event.Metrics) > 0 {
		text += ": " + metricsText(event.Metrics)
	}
	if value, err := json.Marshal(event.Value); event.Value != nil && err == nil {
		text += ": " + string(value)
	}
	return event.Time.Local().Format(timeLayout) + "  " + safeLines(text) + "\n"
}
