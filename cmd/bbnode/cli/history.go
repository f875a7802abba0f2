package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/node"
	"bbnode/node/admin"
)

func (a *app) historyCommand() *cli.Command {
	return &cli.Command{
		Name: "history", Usage: "Show a row for each finished round; the daemon may be stopped",
		Flags: nodeFlags(jsonFlag(), switchFlag("csv", "print CSV")),
		Action: withDaemon(func(c *cli.Context, daemon *admin.Client) error {
			rounds, err := daemon.History(c.Context)
			if errors.Is(err, admin.ErrNoDaemon) {
				rounds, err = a.stopped(c).History()
			}
			if err != nil {
				return err
			}
			if c.Bool("csv") {
				return writeHistory(a.stdout, rounds)
			}
			return a.show(c, rounds, func() string {
				for i := range rounds {
					rounds[i].Metrics = admin.Headline(rounds[i].Metrics)
				}
				return historyTable(rounds, time.DateTime, brief).String()
			})
		}),
	}
}

// stopped reads the folder of a command whose daemon was looked for in vain.
func (a *app) stopped(c *cli.Context) node.Stopped {
	dir, _ := stateOf(c) // withDaemon has had the same result
	return node.Stopped{State: dir, Components: a.components, Warn: func(err error) { a.warn(err.Error()) }}
}

func historyTable(rounds []admin.Round, timeLayout string, format func(float64) string) table {
	names := metricNames(rounds, func(r admin.Round) map[string]float64 { return r.Metrics })
	t := table{append([]string{"round", "ended", "seconds"}, names...)}
	for _, r := range rounds {
		t.add(append([]string{fmt.Sprint(r.Round), r.Ended.Local().Format(timeLayout), format(r.Seconds)}, metricCells(names, r.Metrics, format)...)...)
	}
	return t
}

func writeHistory(w io.Writer, rounds []admin.Round) error {
	t := historyTable(rounds, time.RFC3339, func(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) })
	for i, name := range t[0] {
		t[0][i] = csvText(name)
	}
	return csv.NewWriter(w).WriteAll(t)
}

// csvText keeps a spreadsheet from taking text for a formula.
func csvText(text string) string {
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		text = "'" + text
	}
	return safe(text)
}
