package local

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
	"bbnode/node/config"
	"bbnode/node/job"
)

// How many nodes a class has unless the user says, and how many there may be in all.
const (
	defaultHolders = 4
	defaultOthers  = 2
	maxNodes       = 1000
)

// indexMark, in a data path, stands for the index of a node.
const indexMark = "{}"

// Counts has the number of nodes by class. The empty class stands for the one that holds data.
type Counts map[string]int

// ParseCounts reads arguments of the form N or CLASS=N.
func ParseCounts(arguments []string) (Counts, error) {
	counts := Counts{}
	for _, argument := range arguments {
		class, number, named := strings.Cut(argument, "=")
		if !named {
			class, number = "", argument
		}
		n, err := strconv.Atoi(strings.TrimSpace(number))
		if err != nil || n < 1 || n > maxNodes {
			return nil, config.Usagef("--nodes takes N or CLASS=N, with N from 1 to %d, not %q", maxNodes, argument)
		}
		counts[strings.TrimSpace(class)] = n
	}
	return counts, nil
}

// complete gives a count for every class of the job.
func (c Counts) complete(j *job.Job) (Counts, error) {
	alone := len(j.Compiled.Edges) == 0
	all, total := Counts{}, 0
	for i, p := range j.Compiled.Partitions {
		switch {
		case alone || i == 0 && p.Class != j.DataClass():
			all[p.Class] = 1
		case p.Class == j.DataClass():
			all[p.Class] = defaultHolders
		default:
			all[p.Class] = defaultOthers
		}
	}
	for _, class := range slices.Sorted(maps.Keys(c)) {
		named := cmp.Or(class, j.DataClass())
		if err := j.CheckClass(named); err != nil {
			return nil, config.Usagef("--nodes: %w", err)
		}
		all[named] = c[class]
	}
	for _, n := range all {
		total += n
	}
	if total > maxNodes {
		return nil, config.Usagef("--nodes asks for %d nodes; the limit is %d", total, maxNodes)
	}
	if alone && all[j.DataClass()] > 1 {
		return nil, config.Usagef("the program %s sends nothing, so it runs on one node; leave out --nodes", j.Compiled.Name)
	}
	return all, nil
}

// fit makes the parameters wait for all the nodes of a class, and for no more than there are.
func (c Counts) fit(signature ir.Signature, given map[string]any, fixed map[string]bool) {
	for _, p := range signature.Parameters {
		if n := c[p.NodesOf]; p.NodesOf != "" && n > 0 && !fixed[p.Name] {
			given[p.Name] = int64(n)
		}
	}
	for name, n := range c.bounds(signature) {
		if value, ok := given[name].(int64); ok && !fixed[name] {
			given[name] = min(value, int64(n))
		}
	}
}

// bounds has the number of nodes behind each parameter that counts some of them: one that names its
// class, a majority of such a one, and what bounds that majority.
func (c Counts) bounds(signature ir.Signature) map[string]int {
	bounds := map[string]int{}
	for _, counted := range signature.Parameters {
		n := c[counted.NodesOf]
		if counted.NodesOf == "" || n == 0 {
			continue
		}
		bounds[counted.Name] = n
		for _, p := range signature.Parameters {
			if slices.Contains(p.MajorityOf, counted.Name) {
				bounds[p.Name], bounds[p.AtMost] = n, n
			}
		}
	}
	return bounds
}

// Loader reads a job with some options.
type Loader func(job.Options) (*job.Job, error)

// Plan reads a job so that it fits the numbers of nodes, and gives those of all its classes.
func Plan(load Loader, options job.Options, asked Counts) (*job.Job, Counts, error) {
	// Only the compiled job tells which class holds data, so the first reading rests on a guess: that
	// the first parameter that counts nodes counts those.
	guess := Counts{}
	options.Adjust = func(signature ir.Signature, given map[string]any, fixed map[string]bool) {
		fallback := cmp.Or(asked[""], defaultHolders)
		for _, p := range signature.Parameters {
			if p.NodesOf != "" && guess[p.NodesOf] == 0 {
				guess[p.NodesOf], fallback = cmp.Or(asked[p.NodesOf], fallback), defaultOthers
			}
		}
		guess.fit(signature, given, fixed)
	}
	j, err := load(options)
	if err != nil {
		return nil, nil, err
	}
	counts, err := asked.complete(j)
	if err != nil {
		return nil, nil, err
	}
	if !maps.Equal(guess.bounds(j.Compiled.Signature), counts.bounds(j.Compiled.Signature)) {
		options.Adjust = counts.fit
		if j, err = load(options); err != nil {
			return nil, nil, err
		}
	}
	bounds := counts.bounds(j.Compiled.Signature)
	for _, p := range j.Compiled.Parameters {
		waits := p.NodesOf != "" || len(p.MajorityOf) > 0
		if value, _ := j.Params[p.Name].(int64); waits && bounds[p.Name] > 0 && value > int64(bounds[p.Name]) {
			return nil, nil, config.Usagef("%s is %d, so %d nodes would wait for ever; lower it with --set, or raise --nodes", p.Name, value, bounds[p.Name])
		}
	}
	return j, counts, nil
}

// configs gives the settings of every node, the founder first.
func configs(o Options, root string) ([]config.Config, error) {
	var all []config.Config
	for _, class := range append(o.Job.Classes(), ir.ClassRelay) {
		partition := o.Job.Compiled.Partition(class)
		for i := range o.Counts[class] {
			c := o.Base
			c.Class, c.Name = class, fmt.Sprintf("%s-%d", class, i)
			c.State, c.Listen, c.AllowDataExport = filepath.Join(root, c.Name), []string{"/ip4/127.0.0.1/tcp/0"}, true
			if err := assignData(&c, partition != nil && partition.HoldsData, i, o.Counts[class]); err != nil {
				return nil, err
			}
			if err := c.Check(); err != nil {
				return nil, err
			}
			all = append(all, c)
		}
	}
	return all, nil
}

// assignData gives the i-th of n nodes its own files or its shard, and its share of the cores.
func assignData(c *config.Config, holdsData bool, i, n int) error {
	c.SharedData = !strings.Contains(c.Data, indexMark)
	for _, paths := range [][2]*string{{&c.Data, &c.Labels}, {&c.Test, &c.TestLabels}} {
		foreign := !holdsData && strings.Contains(*paths[0], indexMark)
		for _, path := range paths {
			if *path = strings.ReplaceAll(*path, indexMark, strconv.Itoa(i)); foreign {
				*path = ""
			}
		}
	}
	switch {
	case !holdsData:
		c.Shard, c.Split = "", ""
		return nil
	case c.Shard != "" && n > 1:
		return config.Usagef("local gives each of its %d nodes a shard; leave out --shard, and choose how with --split", n)
	case c.Shard == "" && c.SharedData && c.Data != "":
		c.Shard = fmt.Sprintf("%d/%d", i, n)
	}
	c.Threads = cmp.Or(c.Threads, max(1, runtime.GOMAXPROCS(0)/n))
	return nil
}
