// Package local runs a whole swarm on this machine, as real processes of its own binary that talk
// on loopback. Each process holds a pipe from its parent and ends when that closes, so none
// outlives the parent, however that ends.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
	"bbnode/node/p2p"
)

const dataFolder = "built-in-data"

// Options say what a local swarm runs.
type Options struct {
	// Job and Counts come from [Plan].
	Job    *job.Job
	Counts Counts
	// Base has the settings that all nodes share. Its State, if set, is a folder that keeps theirs.
	Base config.Config
	// DataFile and TestFile, if set, name files of Files that take the place of Base's Data and Test.
	Files              fs.FS
	DataFile, TestFile string
	// Notify, if set, is told of the nodes' notes and warnings, one at a time.
	Notify func(node string, event admin.Event)
}

// Swarm is the running processes.
type Swarm struct {
	// Nodes has the founder first.
	Nodes []*Node

	root      string
	temporary bool
	// ctx ends with the first failure of any node, as its cause.
	ctx  context.Context
	fail context.CancelCauseFunc
}

// Start starts every node, and returns once all are members and have checked their data. If one
// cannot, no node's folder is left behind.
func Start(ctx context.Context, o Options) (*Swarm, error) {
	s := &Swarm{root: o.Base.State, temporary: o.Base.State == ""}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	if s.temporary {
		var err error
		if s.root, err = os.MkdirTemp("", "bbnode-local-"); err != nil {
			return nil, err
		}
	}
	var all []config.Config
	err := s.unpack(&o)
	if err == nil {
		all, err = configs(o, s.root)
	}
	var fresh []string
	for _, c := range all {
		if _, missing := os.Stat(c.State); errors.Is(missing, fs.ErrNotExist) {
			fresh = append(fresh, c.State)
		}
	}
	if err == nil {
		err = s.start(o, all)
	}
	if err != nil {
		s.Close()
		for _, dir := range fresh {
			_ = os.RemoveAll(dir) // the failure to start is the one to report
		}
		return nil, err
	}
	return s, nil
}

// unpack writes the data of o.Files beside the nodes' folders, where a resumed node finds it again.
func (s *Swarm) unpack(o *Options) error {
	for path, name := range map[*string]string{&o.Base.Data: o.DataFile, &o.Base.Test: o.TestFile} {
		if name == "" {
			continue
		}
		*path = filepath.Join(s.root, dataFolder, name)
		data, err := fs.ReadFile(o.Files, name)
		if err == nil {
			err = errors.Join(os.MkdirAll(filepath.Dir(*path), 0o700), os.WriteFile(*path, data, 0o600))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Swarm) start(o Options, all []config.Config) error {
	var notifying sync.Mutex
	var classes []string
	for _, c := range all {
		n, err := spawn(c, s.fail, func(event admin.Event) {
			notifying.Lock()
			defer notifying.Unlock()
			if o.Notify != nil && s.ctx.Err() == nil {
				o.Notify(c.Name, event)
			}
		})
		if err != nil {
			return err
		}
		s.Nodes, classes = append(s.Nodes, n), append(classes, c.Class)
	}
	orderOf := func(i int) order {
		identity := p2p.IdentityFromSeed(fmt.Sprintf("local %d %s", o.Job.Seed, all[i].Name))
		return order{Config: all[i], State: all[i].State, Identity: identity, Temporary: s.temporary}
	}

	founder, founding, data := s.Nodes[0], orderOf(0), o.Job.Bytes()
	founding.JobSize, founding.Invite = len(data), slices.Compact(classes[1:])
	go founder.instruct(founding, data)
	if err := s.await(founder.entered); err != nil {
		return err
	}
	for i, n := range s.Nodes[1:] {
		joining := orderOf(i + 1)
		joining.Ticket = founder.tickets[n.Class]
		go n.instruct(joining, nil)
	}
	for _, n := range s.Nodes {
		if err := s.await(n.entered); err != nil {
			return err
		}
	}
	return nil
}

func (s *Swarm) await(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	}
}

// Wait returns once every node is done. The error is the first failure of any node, or the end of
// the context that the swarm was started with.
func (s *Swarm) Wait() error {
	for _, n := range s.Nodes {
		if n.Class != ir.ClassRelay {
			if err := s.await(n.done); err != nil {
				return err
			}
		}
	}
	return nil
}

// Stay returns when the swarm's context ends, or every node has been stopped.
func (s *Swarm) Stay(ctx context.Context) {
	for _, n := range s.Nodes {
		select {
		case <-n.exited:
		case <-ctx.Done():
			return
		}
	}
}

// Statuses asks every node for its status, by [admin.Client.Status] or [admin.Client.Glance].
func (s *Swarm) Statuses(ctx context.Context, ask func(*admin.Client, context.Context) (admin.Status, error)) ([]admin.Status, error) {
	statuses, errs := make([]admin.Status, len(s.Nodes)), make([]error, len(s.Nodes))
	var asking sync.WaitGroup
	for i, n := range s.Nodes {
		asking.Go(func() { statuses[i], errs[i] = ask(n.Client, ctx) })
	}
	asking.Wait()
	return statuses, errors.Join(errs...)
}

// Close stops every node, and removes the folders unless the swarm was given one to keep them in.
func (s *Swarm) Close() {
	s.fail(context.Canceled)
	var stopping sync.WaitGroup
	for _, n := range s.Nodes {
		stopping.Go(n.stop)
	}
	stopping.Wait()
	if s.temporary {
		_ = os.RemoveAll(s.root) // the system clears its temporary folder in time
	}
}
