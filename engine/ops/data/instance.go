package data

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"

	"bbnode/engine/ops/data/internal/split"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// instance is a node's open data source.
type instance struct {
	train, test cursor
	notes       []string
}

var _ role.DataSource = (*instance)(nil)

// cursor goes through examples, pass after pass.
type cursor struct {
	*Examples
	batchSize int
	shuffled  bool
	seed      uint64

	passes int64 // begun so far
	order  []int // of the current pass
	next   int   // in order; 0 between passes
}

func open(ctx context.Context, f *format, site role.Site, jobSeed uint64) (role.Instance, error) {
	flags := site.Data
	if err := CheckFlags(flags); err != nil {
		return nil, err
	}
	shard, _ := split.Parse(flags.Shard, flags.Split)
	l := &loader{format: *f, ctx: ctx, shared: flags.Shared, progress: site.Progress, threads: site.Threads}
	in := &instance{train: cursor{Examples: &Examples{}, batchSize: 1}, test: cursor{Examples: &Examples{}, batchSize: 1}}
	train := files{role.Train, flags.Data, flags.Labels}
	switch {
	case site.HoldsData && flags.Data == "":
		return nil, errors.New("this node's class works on data of its own; name the file or folder with --data")
	case site.HoldsData && flags.Split != "" && flags.Shard == "":
		return nil, errors.New("--split needs --shard I/N, which says what part of the split is this node's")
	case site.HoldsData:
		examples, err := l.load(train, shard, jobSeed)
		if err != nil {
			return nil, err
		}
		in.train = cursor{Examples: examples, batchSize: examples.Len(), seed: site.Seed}
		if f.BatchSize > 0 && f.BatchSize < examples.Len() {
			in.train.batchSize, in.train.shuffled = f.BatchSize, f.labelled
		}
	case flags.Data != "" && !flags.Shared:
		in.notes = []string{"--data is not used, since this node's class does not train; to measure the model here, use --test"}
	case flags.Data != "" && flags.Test != "":
		if err := l.learnNames(train); err != nil {
			return nil, err
		}
	}
	if flags.Test != "" {
		examples, err := l.load(files{role.Test, flags.Test, flags.TestLabels}, split.Shard{Of: 1}, 0)
		if err != nil {
			return nil, errors.Join(err, in.Close())
		}
		in.test = cursor{Examples: examples, batchSize: examples.BatchSize()}
	}
	return in, nil
}

// Notes say what the node's owner should know of how the data was read.
func (in *instance) Notes() []string { return slices.Concat(in.notes, in.train.notes, in.test.notes) }

func (in *instance) Close() error { return errors.Join(in.train.Close(), in.test.Close()) }

func (in *instance) cursor(part role.Part) *cursor {
	if part == role.Test {
		return &in.test
	}
	return &in.train
}

func (in *instance) Size(part role.Part) (examples, batches int) {
	c := in.cursor(part)
	return c.Len(), (c.Len() + c.batchSize - 1) / c.batchSize
}

func (in *instance) Reset(_ *role.Call, part role.Part) { in.cursor(part).next = 0 }

func (in *instance) NextBatch(_ *role.Call, part role.Part) (batch, labels *tensor.Tensor, err error) {
	c := in.cursor(part)
	if c.Len() == 0 {
		return nil, nil, fmt.Errorf("this node has no %s data", part)
	}
	// Reading a mapped file that has shrunk, or whose disk has gone, is a memory fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			if _, isFault := cause.(interface{ Addr() uintptr }); !isFault {
				panic(cause)
			}
			err = role.Fault(fmt.Errorf("the file of the %s data can no longer be read; restore it, and leave it alone while the node runs", part))
		}
	}()
	examples := c.advance()
	if batch, labels = c.gather(nil, examples); !c.format.labelled {
		labels = tensor.New(tensor.I64, len(examples))
		for i, example := range examples {
			tensor.Data[int64](labels)[i] = int64(c.rows[example])
		}
	}
	return batch, labels, nil
}

// State is the number of training passes begun, and the place in the last.
func (in *instance) State() ir.Value { return tensor.Vector(in.train.passes, int64(in.train.next)) }

func (in *instance) Restore(state ir.Value) error {
	t, ok := state.(*tensor.Tensor)
	if !ok || t.DType() != tensor.I64 || t.Len() != 2 {
		return errors.New("the saved state is not that of the data source files")
	}
	c, saved := &in.train, tensor.Data[int64](t)
	c.passes, c.next = saved[0], 0
	if saved[1] > 0 && saved[1] < int64(c.Len()) { // the data may have changed since
		c.next = int(saved[1])
		c.arrange()
	}
	return nil
}

// advance gives the examples of the next batch.
func (c *cursor) advance() []int {
	if c.next == 0 {
		c.passes++
		c.arrange()
	}
	examples := c.order[c.next:min(c.next+c.batchSize, c.Len())]
	c.next = (c.next + len(examples)) % c.Len()
	return examples
}

// arrange sets the order of the current pass, which depends only on the seed and the pass's number.
func (c *cursor) arrange() {
	if c.shuffled {
		c.order = rand.New(rand.NewPCG(c.seed, uint64(c.passes))).Perm(c.Len())
	} else if c.order == nil {
		c.order = sequence(0, c.Len())
	}
}
