// Package cli is the bbnode command line. A program with components of its own gets every command
// by calling [Main] with them.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"bbnode/engine/role"
	"bbnode/node/config"
)

// The exit codes besides 0.
const (
	exitFailure = 1
	exitUsage   = 2
)

// app is what the commands share. Results go to stdout; progress and logs go to stderr.
type app struct {
	components     []role.Component
	stdout, stderr io.Writer
}

// Main runs the command that os.Args names, with the components besides the stock ones, and exits.
func Main(components ...role.Component) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	tuneCollector()
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr, components...))
}

// Run runs one command and gives its exit code. The command `local` starts the process's own
// binary, which must therefore call [Main].
func Run(ctx context.Context, arguments []string, stdout, stderr io.Writer, components ...role.Component) int {
	a := &app{components, stdout, stderr}
	commands := a.commands()
	arguments, err := arrange(commands, arguments)
	if err == nil {
		err = a.root(commands).RunContext(ctx, append([]string{"bbnode"}, arguments...))
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)), errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "bbnode:", safeLines(strings.TrimSpace(err.Error())))
	if errors.As(err, new(*config.UsageError)) {
		return exitUsage
	}
	return exitFailure
}

// commands lists the commands in the order of the help page.
func (a *app) commands() []*cli.Command {
	return []*cli.Command{
		a.localCommand(),
		a.initCommand(),
		a.compileCommand(),
		a.runCommand(),
		a.inviteCommand(),
		a.revokeCommand(),
		a.updateCommand(),
		a.statusCommand(),
		a.peersCommand(),
		a.eventsCommand(),
		a.historyCommand(),
		a.dashboardCommand(),
		a.invokeCommand(),
		a.exportCommand(),
		a.predictCommand(),
		a.stopCommand(),
		a.versionCommand(),
		a.completionCommand(),
		a.localNodeCommand(),
	}
}

func (a *app) root(commands []*cli.Command) *cli.App {
	wrongUsage := func(c *cli.Context, err error, _ bool) error {
		return config.Usagef("%w; see `bbnode %s --help`", err, c.Command.Name)
	}
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = wrongUsage, true
	}
	return &cli.App{
		Name: "bbnode", Usage: "train models across machines, peer to peer",
		Description: "Try `bbnode local`: it trains a small network on four processes of this machine.",
		Commands:    commands, Writer: a.stdout, ErrWriter: a.stderr,
		DisableSliceFlagSeparator: true, // values such as lists in --set hold commas
		EnableBashCompletion:      true,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
}
