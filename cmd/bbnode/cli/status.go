package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
	"bbnode/node/config"
)

const watchInterval = time.Second

func (a *app) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "Show what the node is doing, and what it waits for",
		Flags: nodeFlags(
			jsonFlag(),
			switchFlag("watch", "keep showing it"),
			&cli.StringFlag{Name: "wait", Usage: "first wait for `STATE`: joining, waiting, running, done or failed"},
			&cli.DurationFlag{Name: "timeout", Usage: "give up waiting after `DURATION`", DefaultText: "never"},
		),
		Action: withDaemon(a.status),
	}
}

func (a *app) status(c *cli.Context, daemon *admin.Client) error {
	ctx, cancel := withTimeout(c)
	defer cancel()
	wanted := c.String("wait")
	var status admin.Status
	var err error
	switch {
	case c.Bool("watch") && wanted != "":
		return config.Usagef("give --watch or --wait, not both")
	case c.Bool("watch"):
		return a.watch(ctx, daemon, c.Bool("json"))
	case wanted == "":
		status, err = daemon.Status(ctx)
	default:
		if err := admin.CheckState(wanted); err != nil {
			return config.Usagef("--wait: %w", err)
		}
		if status, err = daemon.Await(ctx, wanted); errors.Is(err, context.DeadlineExceeded) {
			return a.timedOut(c, daemon)
		}
	}
	if err == nil {
		err = a.show(c, status, func() string { return statusText(status) })
	}
	if err == nil && status.State == admin.Failed && wanted != admin.Failed {
		return errors.New("the node has failed: " + status.Error)
	}
	return err
}

// timedOut says what the node is doing instead of what was waited for.
func (a *app) timedOut(c *cli.Context, daemon *admin.Client) error {
	ctx, cancel := context.WithTimeout(c.Context, watchInterval)
	defer cancel()
	status, err := daemon.Glance(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the daemon has not answered within %v", c.Duration("timeout"))
	}
	if err != nil {
		return err
	}
	return errors.Join(a.show(c, status, func() string { return statusText(status) }),
		fmt.Errorf("the node is not %s after %v; it is %s", c.String("wait"), c.Duration("timeout"), stateText(status)))
}

// watch redraws the status on a terminal; elsewhere it prints a line each time.
func (a *app) watch(ctx context.Context, daemon *admin.Client, asJSON bool) error {
	display := newScreen(a.stdout)
	for tick, first := time.Tick(watchInterval), true; ; first = false {
		status, err := daemon.Glance(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case !first && errors.Is(err, admin.ErrNoDaemon):
			fmt.Fprintln(a.stderr, "The daemon has stopped.")
			return nil
		case err != nil:
		case asJSON:
			err = json.NewEncoder(a.stdout).Encode(status)
		case display.live():
			display.draw(display.wrap(statusText(status)))
		default:
			_, err = fmt.Fprintln(a.stdout, time.Now().Format(time.TimeOnly), summary(status))
		}
		if err != nil {
			return err
		}
		select {
		case <-tick:
		case <-ctx.Done():
		}
	}
}

// stateText is the state with its root cause.
func stateText(s admin.Status) string {
	switch {
	case s.Error != "":
		return s.State + ": " + s.Error
	case s.WaitingFor == "":
		return s.State
	case strings.HasPrefix(s.WaitingFor, s.State):
		return s.WaitingFor
	}
	return s.State + ": " + s.WaitingFor
}

func roundText(s admin.Status) string {
	text := fmt.Sprintf("%d of %d", s.Round, s.Rounds)
	if s.RoundSeconds > 0 {
		text += ", " + durationText(s.RoundSeconds) + " each"
	}
	if s.SecondsLeft > 0 {
		text += ", about " + durationText(s.SecondsLeft) + " left"
	}
	return text
}

// summary is a status in one line.
func summary(s admin.Status) string {
	parts := []string{stateText(s)}
	if s.Rounds > 0 {
		parts = append(parts, "round "+roundText(s))
	}
	if len(s.Metrics) > 0 {
		parts = append(parts, metricsText(s.Metrics))
	}
	return safe(strings.Join(parts, "; "))
}

func statusText(s admin.Status) string {
	var t table
	t.add("Node", fmt.Sprintf("%s (%s)  %s", s.Name, s.Class, s.PeerID))
	if s.Program != "" {
		t.add("Job", fmt.Sprintf("%s  %.12s, generation %d", s.Program, s.JobDigest, s.Generation))
	}
	for i, line := range strings.Split(stateText(s), "\n") {
		t.add(heading("State", i), line)
	}
	if s.Rounds > 0 {
		t.add("Round", fmt.Sprintf("%s; saved up to %d", roundText(s), s.SavedRound))
	}
	if len(s.Metrics) > 0 {
		t.add("Metrics", metricsText(s.Metrics))
	}
	for i, task := range s.Tasks {
		t.add(heading("Busy", i), bar(task.Done, task.Total)+" "+task.Name)
	}
	t.add("Members", fmt.Sprintf("%d; sent %s, received %s", s.Members, sizeText(s.Wire.BytesSent), sizeText(s.Wire.BytesReceived)))
	for i, address := range s.Addresses {
		t.add(heading("Address", i), address)
	}
	for _, warning := range s.Warnings {
		t.add("Warning", warning)
	}
	return t.String()
}

// heading is a label for the first of its rows alone.
func heading(label string, row int) string {
	if row > 0 {
		return ""
	}
	return label
}
