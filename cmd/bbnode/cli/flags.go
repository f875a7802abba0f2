package cli

import (
	"context"
	"os"
	"regexp"
	"slices"

	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
)

// dataKeys are the settings that say where data is.
var dataKeys = []string{"data", "labels", "test", "test-labels", "shard", "split"}

// placeholder finds the word of a setting's description that stands for its value.
var placeholder = regexp.MustCompile(`\b(I/N|N|[A-Z]{3,})\b`)

// settingFlags are the flags of the node's settings of those names, or of all of them.
func settingFlags(names ...string) []cli.Flag {
	var flags []cli.Flag
	for _, key := range config.Keys() {
		if len(names) > 0 && !slices.Contains(names, key.Name) {
			continue
		}
		usage := key.Doc
		if at := placeholder.FindStringIndex(usage); at != nil {
			usage = usage[:at[0]] + "`" + usage[at[0]:at[1]] + "`" + usage[at[1]:]
		}
		switch {
		case key.Switch:
			flags = append(flags, switchFlag(key.Name, usage))
		case key.List:
			flags = append(flags, &cli.StringSliceFlag{Name: key.Name, Usage: usage})
		default:
			flags = append(flags, &cli.StringFlag{Name: key.Name, Usage: usage, TakesFile: key.Path})
		}
	}
	return flags
}

// settingsOf reads the flags that settingFlags made, of those names or all of them.
func settingsOf(c *cli.Context, names ...string) (config.Config, error) {
	var settings config.Config
	for _, key := range config.Keys() {
		if !c.IsSet(key.Name) || len(names) > 0 && !slices.Contains(names, key.Name) {
			continue
		}
		texts := []string{c.String(key.Name)}
		if key.List {
			texts = c.StringSlice(key.Name)
		}
		if err := settings.Set(key, texts...); err != nil {
			return settings, config.Usagef("--%s %w", key.Name, err)
		}
	}
	return settings, nil
}

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func jsonFlag() cli.Flag { return switchFlag("json", "print JSON") }

func setFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "set", Usage: "override the job with `KEY=VALUE`, such as params.rounds=5"}
}

// nodeFlags are those of a command that concerns a node, followed by its own.
func nodeFlags(own ...cli.Flag) []cli.Flag { return append(settingFlags("state"), own...) }

// stateOf is the state folder that a command concerns.
func stateOf(c *cli.Context) (string, error) {
	for _, dir := range []string{c.String("state"), os.Getenv("BBNODE_STATE")} {
		if dir != "" {
			return dir, nil
		}
	}
	return config.DefaultState()
}

// withDaemon makes the action of a command that calls a node's daemon.
func withDaemon(action func(*cli.Context, *admin.Client) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		dir, err := stateOf(c)
		if err != nil {
			return err
		}
		return action(c, admin.NewClient(dir))
	}
}

// withTimeout is the command's context, bounded by its --timeout.
func withTimeout(c *cli.Context) (context.Context, context.CancelFunc) {
	if timeout := c.Duration("timeout"); timeout > 0 {
		return context.WithTimeout(c.Context, timeout)
	}
	return context.WithCancel(c.Context)
}

// jobOptions reads setFlag.
func (a *app) jobOptions(c *cli.Context) job.Options {
	return job.Options{Components: a.components, Set: c.StringSlice("set")}
}
