package job

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"bbnode/engine/role"
	"bbnode/ir"
)

// Classes lists the program's classes; the one that starts it is first.
func (j *Job) Classes() []string {
	var classes []string
	for _, p := range j.Compiled.Partitions {
		classes = append(classes, p.Class)
	}
	return classes
}

// DataClass is the class that holds data, or the first class if none does.
func (j *Job) DataClass() string {
	first := slices.IndexFunc(j.Compiled.Partitions, func(p *ir.Partition) bool { return p.HoldsData })
	return j.Compiled.Partitions[max(first, 0)].Class
}

// CheckClass refuses a class that is neither the program's nor relay.
func (j *Job) CheckClass(class string) error {
	classes := append(j.Classes(), ir.ClassRelay)
	if slices.Contains(classes, class) {
		return nil
	}
	return fmt.Errorf("the program %s has no class %q%s", j.Compiled.Name, class, hint(class, classes, "it has"))
}

// Result is the class's slot of that name, or for the empty name its first result. It may be nil.
func (j *Job) Result(class, name string) *Slot {
	if partition := j.Compiled.Partition(class); partition != nil {
		for _, slot := range partition.Slots {
			if slot.Name == name || name == "" && slot.Result {
				return j.Slot(slot.Name)
			}
		}
	}
	return nil
}

// Export is something that a class sends, and that is or was made from its nodes' data.
type Export struct {
	// What says where it goes and of what type it is. That stays the same through an update that only
	// changes settings.
	What string `json:"what"`
	// Where says where the program sends it.
	Where string `json:"where"`
}

func (e Export) String() string { return fmt.Sprintf("%s (%s)", e.What, e.Where) }

// Exports lists the data that a class sends.
func (j *Job) Exports(class string) []Export {
	var exports []Export
	for _, edge := range j.Compiled.Edges {
		if edge.From != class || !edge.Data {
			continue
		}
		what := edge.Type.String()
		if edge.TriggerOnly {
			what = "a signal that depends on data"
		}
		exports = append(exports, Export{what + " to " + edge.To, edge.Name})
	}
	if partition := j.Compiled.Partition(class); partition != nil && partition.SendsData && exports == nil {
		exports = []Export{{"a round number made from data to every member", "its announcements"}}
	}
	return exports
}

// Site is what belongs to one node.
type Site struct {
	Class, Name string
	Threads     int
	Data        role.DataFlags
	// Progress, if set, is told how much of a long task is done.
	Progress func(task string, done, total int64)
}

// SeedFor is the seed of one of a node's random streams. It derives from the job's seed, the
// purpose, such as a slot's name, and the node's shard, or else its name.
func (j *Job) SeedFor(purpose string, site Site) uint64 {
	node := "name " + site.Name
	if index, _, ok := strings.Cut(site.Data.Shard, "/"); ok {
		node = "shard " + index
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q", j.Seed, purpose, node))
	return binary.LittleEndian.Uint64(sum[:])
}

// Instances are the open components of a node, by slot.
type Instances map[string]role.Instance

// Open opens the slots that the site's class uses. The class relay has none.
func (j *Job) Open(ctx context.Context, site Site) (Instances, error) {
	if err := j.CheckClass(site.Class); err != nil {
		return nil, err
	}
	open := Instances{}
	partition := j.Compiled.Partition(site.Class)
	if partition == nil {
		return open, nil
	}
	site.Data.Shared = site.Data.Shared || len(j.Compiled.Edges) == 0 // a lone node has nobody to disagree with
	for _, slot := range partition.Slots {
		instance, err := j.Slot(slot.Name).Spec.Open(ctx, role.Site{
			Seed: j.SeedFor(slot.Name, site), Threads: max(site.Threads, 1),
			HoldsData: partition.HoldsData, Data: site.Data, Progress: site.Progress,
		})
		if err != nil {
			return nil, errors.Join(err, open.Close())
		}
		open[slot.Name] = instance
	}
	return open, nil
}

// Notes are what the components have to tell about the site, such as rows that were left out.
func (open Instances) Notes() []string {
	var notes []string
	for _, instance := range open {
		if noter, ok := instance.(interface{ Notes() []string }); ok {
			notes = append(notes, noter.Notes()...)
		}
	}
	slices.Sort(notes)
	return notes
}

// Close closes the instances that need it.
func (open Instances) Close() error {
	var errs []error
	for _, instance := range open {
		if closer, ok := instance.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}
