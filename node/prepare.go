package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bbnode/engine"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
)

// prepared is a job that this node may and can run: it has consent, and its slots are open.
type prepared struct {
	job   *job.Job
	site  job.Site
	slots job.Instances
	// consent is what the user has agreed to send, this job's exports included.
	consent []string
}

// withPrepared checks a job against the node and opens its slots. If use fails, it closes them.
func (n *Node) withPrepared(ctx context.Context, j *job.Job, consent []string, use func(*prepared) error) error {
	o := &n.options
	if o.AllowDataExport {
		// The flag answers for the job that the node starts with, and not for a later update.
		consent, o.AllowDataExport = nil, false
		for _, export := range j.Exports(o.Class) {
			consent = append(consent, export.What)
		}
	}
	if err := checkConsent(j, o.Class, consent); err != nil {
		return err
	}
	p := &prepared{job: j, consent: consent, site: job.Site{
		Class: o.Class, Name: o.NodeName(), Threads: o.ThreadCount(), Data: o.DataFlags(), Progress: n.tasks.report,
	}}
	var err error
	p.slots, err = j.Open(ctx, p.site)
	n.tasks.clear()
	if err != nil {
		return err
	}
	for _, note := range p.slots.Notes() {
		n.journal.add(admin.Event{Kind: EventNote, Text: note})
	}
	if err := use(p); err != nil {
		return errors.Join(err, p.slots.Close())
	}
	return nil
}

// newEngine is nil for a relay. It restores the checkpoint, if there is one, into the slots.
func (p *prepared) newEngine(self ir.PeerID, incarnation, generation uint64, from *ir.Checkpoint) (*engine.Engine, error) {
	if p.site.Class == ir.ClassRelay {
		return nil, nil
	}
	config := engine.Config{
		Program: p.job.Compiled, Class: p.site.Class, Self: self, Incarnation: incarnation,
		Seed: p.job.SeedFor("", p.site), Threads: p.site.Threads, Slots: p.slots, Backend: cpu.Bind,
	}
	if from != nil {
		state, cutBy, err := unstamp(from.Engine)
		if err != nil {
			return nil, err
		}
		config.Resume = &ir.Checkpoint{
			Round: from.Round, Done: from.Done && cutBy == generation, Metrics: from.Metrics, Slots: from.Slots, Engine: state,
		}
	}
	return engine.New(config)
}

// checkConsent refuses a job in which the class sends data that consent does not list.
func checkConsent(j *job.Job, class string, consent []string) error {
	unused := slices.Clone(consent)
	var list strings.Builder
	for _, export := range j.Exports(class) {
		if i := slices.Index(unused, export.What); i >= 0 {
			unused = slices.Delete(unused, i, i+1)
		} else {
			fmt.Fprintf(&list, "\n  %v", export)
		}
	}
	if list.Len() == 0 {
		return nil
	}
	what := "data"
	if len(consent) > 0 {
		what = "more data than was agreed to"
	}
	return fmt.Errorf("the program %s would send %s off this node; if you agree, run the command again with --allow-data-export. As a %s it sends:%s",
		j.Compiled.Name, what, class, &list)
}
