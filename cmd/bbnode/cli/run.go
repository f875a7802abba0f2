package cli

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/node"
	"bbnode/node/admin"
	"bbnode/node/config"
)

func (a *app) runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "Run a node: found a swarm, join one, or resume",
		Description: "Each flag is also a variable (--exit-when-done is BBNODE_EXIT_WHEN_DONE) and a key of the --config file,\n" +
			"in that order of precedence, before what the state folder has saved.",
		Flags:  append(settingFlags(), &cli.StringFlag{Name: "config", Usage: "read settings from the TOML `FILE`", TakesFile: true}),
		Action: a.run,
	}
}

func (a *app) run(c *cli.Context) error {
	settings, err := settingsOf(c)
	if err != nil {
		return err
	}
	if err := settings.ReadEnvironment(os.Getenv); err != nil {
		return err
	}
	file := c.String("config")
	if !c.IsSet("config") {
		file = os.Getenv("BBNODE_CONFIG")
	}
	if file != "" {
		if err := settings.ReadFile(file); err != nil {
			return err
		}
	}
	display := newScreen(a.stderr)
	handler, err := logHandler(settings.LogFormat, display)
	if err != nil {
		return err
	}
	n := node.New(node.Options{Config: settings, Components: a.components, Log: slog.New(handler)})
	if settings.LogFormat != "json" {
		defer display.animate(func(context.Context) string {
			var progress table
			progress.addProgress(n.Status())
			return progress.String()
		})()
	}
	return n.Run(c.Context)
}

func logHandler(format string, display *screen) (slog.Handler, error) {
	switch {
	case format == "json":
		return slog.NewJSONHandler(display, nil), nil
	case format == "" && display.live():
		return terminalLog{slog.DiscardHandler, display}, nil
	case format == "" || format == "text":
		return slog.NewTextHandler(display, nil), nil
	}
	return nil, config.Usagef("--log-format must be text or json, not %q", format)
}

// terminalLog shows a node's events as `bbnode events` does.
type terminalLog struct {
	slog.Handler
	display *screen
}

func (terminalLog) Enabled(context.Context, slog.Level) bool { return true }

func (l terminalLog) Handle(_ context.Context, record slog.Record) error {
	event := admin.Event{Time: record.Time, Text: record.Message, Warning: record.Level >= slog.LevelWarn, Metrics: map[string]float64{}}
	for attr := range record.Attrs {
		if attr.Key == "value" {
			event.Value = attr.Value.Any()
		} else if attr.Value.Kind() == slog.KindFloat64 {
			event.Metrics[attr.Key] = attr.Value.Float64()
		}
	}
	_, err := l.display.Write([]byte(eventLine(event, time.TimeOnly)))
	return err
}

func (a *app) stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "Make the node leave its swarm and exit", Flags: nodeFlags(),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error { return daemon.Stop(c.Context) }),
	}
}
