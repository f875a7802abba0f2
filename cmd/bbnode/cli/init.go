package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"bbnode/ir/suggest"
	"bbnode/node/config"
	"bbnode/node/scaffold"
)

func (a *app) initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "Write a job for a network, and with --data fit it to a site's data", ArgsUsage: "NETWORK",
		Flags: append(settingFlags("data", "labels"),
			&cli.StringFlag{Name: "program", Value: "gossip", Usage: "the stock `PROGRAM` that trains the network"},
			&cli.Int64Flag{Name: "min-peers", Usage: "have round 1 wait for `N` nodes that hold data", DefaultText: "the program's"},
			outFlag("write the job to `FILE` (default: job.toml)"),
			switchFlag("force", "replace the file if it exists"),
			&cli.StringFlag{Name: "label", Usage: "the `COLUMN` to predict"},
			&cli.StringFlag{Name: "features", Usage: "the `COLUMNS` that the network takes, in its order, with commas between"},
			&cli.StringFlag{Name: "classes", Usage: "the `NAMES` of all classes, in the network's order, with commas between"},
		),
		Action: a.writeJob,
	}
}

func (a *app) writeJob(c *cli.Context) error {
	o := scaffold.Options{
		Network: c.Args().First(), Program: c.String("program"), Out: cmp.Or(c.String("out"), "job.toml"), Replace: c.Bool("force"),
		Data: c.String("data"), Labels: c.String("labels"), MinPeers: c.Int64("min-peers"),
		Label: c.String("label"), Features: commaList(c.String("features")), Classes: commaList(c.String("classes")),
	}
	switch programs := scaffold.Programs(); {
	case !slices.Contains(programs, o.Program):
		return config.Usagef("init cannot write a job for %q%s; the programs that train one network are %s",
			o.Program, suggest.Hint(o.Program, programs), strings.Join(programs, ", "))
	case c.IsSet("min-peers") && o.MinPeers < 1:
		return config.Usagef("--min-peers must be 1 or more")
	case o.Labels != "" && o.Data == "":
		return config.Usagef("--labels needs --data, which names the examples")
	}
	if _, err := checkOutput("out", o.Out); err != nil {
		return err
	}
	report, err := scaffold.Write(c.Context, o)
	if err != nil {
		return err
	}
	if o.Data == "" {
		report.Data = []string{"none was given, so check the scaling, features and classes in the job's [data] table"}
	}
	var rows table
	for i, lines := range [][]string{report.Model, report.Data} {
		title := []string{"Model", "Data"}[i]
		for _, line := range lines {
			rows.add(title, line)
			title = ""
		}
	}
	_, err = fmt.Fprintf(a.stdout, "%vWrote %s. Try it on this machine with `bbnode local` and the data flags.\n", rows, safe(o.Out))
	return err
}

func commaList(text string) []string {
	names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return names
}
