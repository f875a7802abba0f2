package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/configs"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
	"bbnode/node/local"
)

// lineInterval is how often local reports its progress where there is no terminal.
const lineInterval = 2 * time.Second

func (a *app) localCommand() *cli.Command {
	return &cli.Command{
		Name: "local", Usage: "Run a whole swarm on this machine, to the end", ArgsUsage: "[JOB]",
		Description: "Without a job it runs the built-in example; without data flags it uses the built-in data.\n" +
			"The nodes share out the data by --split, or each reads its own file where {} in a path stands for its index, from 0.",
		Flags: append(settingFlags(append(dataKeys, "threads", "checkpoint-every")...),
			&cli.StringSliceFlag{Name: "nodes", Usage: "run `N` nodes of the class that holds data (default: 4), or CLASS=N of another"},
			setFlag(),
			outFlag("write the founder's model to `FILE`, which ends in .onnx or .safetensors"),
			&cli.StringFlag{Name: "history", Usage: "write the founder's rounds to `FILE` as CSV", TakesFile: true},
			&cli.StringFlag{Name: "state", Usage: "keep the nodes' folders in `DIR`, and resume from them", TakesFile: true},
			switchFlag("stay", "keep the swarm running when it is done, for status and invoke"),
			jsonFlag(),
		),
		Action: a.local,
	}
}

func (a *app) local(c *cli.Context) error {
	began := time.Now()
	options, format, err := a.planLocal(c)
	if err != nil {
		return err
	}
	display := newScreen(a.stderr)
	said := map[string]bool{}
	options.Notify = func(name string, event admin.Event) {
		if event.Warning {
			fmt.Fprintf(display, "warning: %s: %s\n", name, safeLines(event.Text))
		} else if !said[event.Text] {
			said[event.Text] = true
			fmt.Fprintln(display, safeLines(event.Text))
		}
	}
	swarm, err := local.Start(c.Context, options)
	if err != nil {
		return err
	}
	defer swarm.Close()
	fmt.Fprintf(display, "Running %s on %s.\n", safe(options.Job.Compiled.Name), count(len(swarm.Nodes), "node"))
	stop := showLocal(swarm, display)
	err = swarm.Wait()
	if stop(); err != nil {
		return err
	}
	statuses, err := swarm.Statuses(c.Context, (*admin.Client).Status)
	if err != nil {
		return err
	}
	fmt.Fprintf(display, "Done in %s.\n", durationText(time.Since(began).Seconds()))
	if err := writeResults(c, swarm.Nodes[0].Client, format); err != nil {
		return err
	}
	if err := a.show(c, map[string]any{"nodes": statuses}, func() string { return nodesText(statuses) }); err != nil {
		return err
	}
	if c.Bool("stay") {
		fmt.Fprintf(display, "The swarm stays up until you press Ctrl-C. Reach its founder with --state %s\n", swarm.Nodes[0].State)
		swarm.Stay(c.Context)
	}
	return nil
}

// planLocal checks all that can be checked before a process starts. It gives the format of --out too.
func (a *app) planLocal(c *cli.Context) (o local.Options, format string, err error) {
	if o.Base, err = settingsOf(c); err != nil {
		return o, "", err
	}
	asked, err := local.ParseCounts(c.StringSlice("nodes"))
	if err == nil && c.IsSet("out") {
		format, err = checkOutput("out", c.String("out"), modelFormats...)
	}
	if err == nil && c.IsSet("history") {
		_, err = checkOutput("history", c.String("history"))
	}
	if err == nil {
		err = checkApart("history", c.String("history"), c.Args().First(), o.Base.Data, o.Base.Labels, o.Base.Test, o.Base.TestLabels)
	}
	if err != nil {
		return o, "", err
	}
	o.Job, o.Counts, err = local.Plan(func(options job.Options) (*job.Job, error) {
		if c.NArg() == 0 {
			return job.LoadFS(configs.Files, configs.Example, options)
		}
		return job.Load(c.Args().First(), options)
	}, a.jobOptions(c), asked)
	if err != nil {
		return o, "", err
	}
	founder := o.Job.Classes()[0]
	if result := o.Job.Result(founder, ""); format != "" && (result == nil || result.Spec.Export == nil) {
		return o, "", config.Usagef("a %s of the program %s has no model to write; leave out --out", founder, o.Job.Compiled.Name)
	}
	if o.Base.Data == "" && o.Base.Labels == "" && o.Job.Compiled.Partition(o.Job.DataClass()).HoldsData {
		fmt.Fprintf(a.stderr, "No --data given: using the built-in digits, from %s.\n", configs.Credit)
		o.Files, o.DataFile = configs.Files, configs.Train
		if o.Base.Test == "" {
			o.TestFile = configs.Test
		}
	}
	return o, format, nil
}

// showLocal shows every node's progress on a terminal, and elsewhere the founder's now and then.
func showLocal(swarm *local.Swarm, display *screen) (stop func()) {
	if display.live() {
		return display.animate(func(ctx context.Context) string {
			statuses, _ := swarm.Statuses(ctx, (*admin.Client).Glance) // Wait reports a node that has gone
			return progressText(statuses...) + display.wrap(holdUpText(statuses[0]))
		})
	}
	return repeat(lineInterval, func(ctx context.Context) {
		if status, err := swarm.Nodes[0].Client.Glance(ctx); err == nil {
			fmt.Fprintf(display, "%s: %s\n", status.Name, summary(status))
		}
	}, func() {})
}

func writeResults(c *cli.Context, founder *admin.Client, format string) error {
	if format != "" {
		if err := writeFile(c.String("out"), func(w io.Writer) error { return founder.Export(c.Context, w, "", format) }); err != nil {
			return err
		}
	}
	if !c.IsSet("history") {
		return nil
	}
	rounds, err := founder.History(c.Context)
	if err != nil {
		return err
	}
	return writeFile(c.String("history"), func(w io.Writer) error { return writeHistory(w, rounds) })
}

func nodesText(statuses []admin.Status) string {
	names := metricNames(statuses, func(s admin.Status) map[string]float64 { return admin.Headline(s.Metrics) })
	t := table{append([]string{"node", "state", "rounds", "sent", "memory"}, names...)}
	for _, s := range statuses {
		t.add(append([]string{s.Name, s.State, fmt.Sprint(s.Round), sizeText(s.Wire.BytesSent), sizeText(s.PeakRSSBytes)},
			metricCells(names, s.Metrics, brief)...)...)
	}
	return t.String()
}

// localNodeCommand is what the processes of local run.
func (a *app) localNodeCommand() *cli.Command {
	return &cli.Command{
		Name: local.Command, Hidden: true,
		Action: func(c *cli.Context) error {
			// Ctrl-C reaches the parent too, which then stops its nodes. And a node whose parent was
			// killed must still clear up, though nobody reads what it writes.
			signal.Ignore(os.Interrupt, syscall.SIGPIPE)
			reports := a.stdout
			os.Stdout = os.Stderr // what a component prints must not pass for a report
			local.Serve(c.Context, os.Stdin, reports, a.components)
			return nil
		},
	}
}
