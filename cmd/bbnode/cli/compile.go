package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"bbnode/compiler"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/node/config"
	"bbnode/node/job"
)

func (a *app) compileCommand() *cli.Command {
	return &cli.Command{
		Name: "compile", Usage: "Check a job, and with the data flags a site's data; show what it compiles to", ArgsUsage: "JOB",
		Flags: append(settingFlags(dataKeys...), setFlag(), jsonFlag(),
			switchFlag("dot", "print a drawing for Graphviz"),
			&cli.StringFlag{Name: "dump-after", Usage: "print the program after `PASS`: " + strings.Join(compiler.Passes(), ", ")},
		),
		Action: a.compile,
	}
}

// jobReport is what compile shows.
type jobReport struct {
	Program    string            `json:"program"`
	Digest     string            `json:"digest"`
	Seed       uint64            `json:"seed"`
	Params     map[string]any    `json:"params"`
	Slots      []slotReport      `json:"slots"`
	Partitions []partitionReport `json:"partitions"`
	Edges      []ir.Edge         `json:"edges"`
	Data       *dataReport       `json:"data,omitempty"`
}

type slotReport struct {
	Name  string   `json:"name"`
	Role  ir.Role  `json:"role"`
	Use   string   `json:"use"`
	Notes []string `json:"notes,omitempty"`
}

type partitionReport struct {
	Class     string   `json:"class"`
	Ops       int      `json:"ops"`
	Handlers  int      `json:"handlers"`
	Rounds    int64    `json:"rounds"`
	Slots     []string `json:"slots"`
	Ports     []string `json:"ports,omitempty"`
	HoldsData bool     `json:"holds_data"`
	SendsData bool     `json:"sends_data"`
	// Sends has the ids of the edges that leave the class, and Exports what of that is data.
	Sends   []uint32     `json:"sends"`
	Exports []job.Export `json:"exports,omitempty"`
}

type dataReport struct {
	TrainExamples int      `json:"train_examples"`
	TestExamples  int      `json:"test_examples"`
	Notes         []string `json:"notes,omitempty"`
}

func (a *app) compile(c *cli.Context) error {
	settings, err := settingsOf(c)
	if err == nil {
		err = settings.Check()
	}
	if err != nil {
		return err
	}
	options := a.jobOptions(c)
	options.DumpAfter, options.Dump = c.String("dump-after"), a.stdout
	if err := compiler.CheckPass(options.DumpAfter); err != nil && c.IsSet("dump-after") {
		return config.Usagef("%w", err)
	}
	j, err := job.Load(c.Args().First(), options)
	if err != nil {
		return err
	}
	report := reportOf(j)
	if flags := settings.DataFlags(); flags != (role.DataFlags{}) {
		if report.Data, err = checkData(c.Context, j, flags); err != nil {
			return err
		}
	}
	switch {
	case c.IsSet("dump-after"):
		return nil
	case c.Bool("dot"):
		_, err := io.WriteString(a.stdout, compiler.Dot(j.Compiled))
		return err
	}
	return a.show(c, report, report.String)
}

// checkData opens the slots as a node would: one that holds data, or the founder for test data alone.
func checkData(ctx context.Context, j *job.Job, flags role.DataFlags) (*dataReport, error) {
	site := job.Site{Class: j.DataClass(), Data: flags}
	if flags.Data == "" {
		site.Class = j.Classes()[0]
	}
	slots, err := j.Open(ctx, site)
	if err != nil {
		return nil, err
	}
	report := &dataReport{Notes: slots.Notes()}
	for _, instance := range slots {
		if source, ok := instance.(role.DataSource); ok {
			report.TrainExamples, _ = source.Size(role.Train)
			report.TestExamples, _ = source.Size(role.Test)
		}
	}
	return report, slots.Close()
}

func reportOf(j *job.Job) *jobReport {
	r := &jobReport{
		Program: j.Compiled.Name, Digest: j.Digest.String(), Seed: j.Seed, Params: maps.Clone(j.Params),
		Edges: append([]ir.Edge{}, j.Compiled.Edges...),
	}
	for name, value := range r.Params {
		if duration, ok := value.(time.Duration); ok {
			r.Params[name] = duration.String()
		}
	}
	for _, slot := range j.Slots {
		r.Slots = append(r.Slots, slotReport{slot.Name, slot.Role, slot.Component, slot.Spec.Notes})
	}
	for _, p := range j.Compiled.Partitions {
		class := partitionReport{
			Class: p.Class, Ops: len(p.Graph.Nodes), Handlers: len(p.Handlers), Rounds: p.Rounds, Slots: []string{},
			HoldsData: p.HoldsData, SendsData: p.SendsData, Sends: []uint32{}, Exports: j.Exports(p.Class),
		}
		for _, slot := range p.Slots {
			class.Slots = append(class.Slots, slot.Name)
		}
		for _, port := range p.Ports {
			var fields []string
			for _, field := range port.Fields {
				fields = append(fields, field.Name+" "+field.Type.Brief())
			}
			class.Ports = append(class.Ports, fmt.Sprintf("%s(%s)", port.Name, strings.Join(fields, ", ")))
		}
		for _, edge := range r.Edges {
			if edge.From == p.Class {
				class.Sends = append(class.Sends, edge.ID)
			}
		}
		r.Partitions = append(r.Partitions, class)
	}
	return r
}

func (r *jobReport) String() string {
	var params []string
	for _, name := range slices.Sorted(maps.Keys(r.Params)) {
		params = append(params, fmt.Sprintf("%s=%v", name, r.Params[name]))
	}
	head := table{{"Program", r.Program}, {"Digest", r.Digest}, {"Params", strings.Join(params, " ")}}
	for _, slot := range r.Slots {
		head.add("["+slot.Name+"]", slot.Use)
		for _, note := range slot.Notes {
			head.add("", note)
		}
	}
	if r.Data != nil {
		head.add("Data", fmt.Sprintf("fits the job: %s to train on, %d to test", count(r.Data.TrainExamples, "example"), r.Data.TestExamples))
		for _, note := range r.Data.Notes {
			head.add("", note)
		}
	}
	text := head.String()
	for _, p := range r.Partitions {
		text += "\n" + p.text(r.Edges)
	}
	return text
}

func (p partitionReport) text(edges []ir.Edge) string {
	text := fmt.Sprintf("Class %s: %s in %s; uses %s\n", safe(p.Class), count(p.Ops, "op"), count(p.Handlers, "handler"), safe(strings.Join(p.Slots, ", ")))
	for _, port := range p.Ports {
		text += "  port " + safe(port) + "\n"
	}
	var sends table
	for _, id := range p.Sends {
		edge := edges[id]
		payload := edge.Type.Brief()
		if edge.TriggerOnly {
			payload = edge.Transport()
		}
		if edge.Data {
			payload += " (DATA)"
		}
		sends.add(fmt.Sprint("  edge ", id), fmt.Sprintf("%v to %s", edge.Kind, edge.To), payload, edge.Name)
	}
	switch text += sends.String(); {
	case p.SendsData:
		return text + "  Data leaves these nodes: they need --allow-data-export.\n"
	case len(p.Sends) == 0:
		return text + "  Nothing leaves these nodes.\n"
	}
	return text + "  No data leaves these nodes.\n"
}
