package cli

import (
	"context"
	"log/slog"
	"os"

	"github.com/urfave/cli/v2"

	"bbnode/node"
	"bbnode/node/admin"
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
			status := n.Status()
			return progressText(status) + display.wrap(holdUpText(status)+advice(status))
		})()
	}
	return n.Run(c.Context)
}

// advice says what to do with a node that would seem to hang.
func advice(s admin.Status) string {
	switch {
	case s.State == admin.Done && s.Round == 0: // it has trained nothing
		return "The node serves other members, and `bbnode invoke`, until Ctrl-C.\n"
	case s.State == admin.Done:
		return "Done. The node stays up for other members until Ctrl-C; `bbnode export` writes the model.\n"
	case s.State == admin.Waiting && s.Round == 0 && s.Members == 1:
		return "On the founder, in another terminal, `bbnode invite` prints a ticket for other machines.\n"
	}
	return ""
}

func (a *app) stopCommand() *cli.Command {
	return &cli.Command{
		Name: "stop", Usage: "Make the node leave its swarm and exit", Flags: nodeFlags(),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error { return daemon.Stop(c.Context) }),
	}
}
