package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/job"
	"bbnode/node/p2p"
	"bbnode/peerselect/admit"
	"bbnode/store"
)

// enter makes the node a member with a running session: by resuming, founding or joining. Nothing
// stays in a fresh state folder unless the job, the data and the addresses have all proved good.
func (n *Node) enter(ctx context.Context, socket *adminSocket) error {
	o := &n.options
	if err := o.ResolvePaths(); err != nil {
		return err
	}
	if store.Used(o.State) {
		f, used, err := openFolder(o.State)
		if err != nil {
			return err
		}
		if n.folder.Store(f); used {
			return n.resume(ctx, f, socket)
		}
	}
	if err := o.Check(); err != nil {
		return err
	}
	if o.Identity == nil {
		o.Identity = p2p.NewIdentity()
	}
	switch {
	case o.Join != "":
		return n.join(ctx, socket)
	case len(o.Bootstrap) > 0:
		return config.Usagef("--bootstrap alone does not admit a node: run `bbnode invite` on the swarm's founder, and give its ticket with --join")
	case o.Job != "" || o.Loaded != nil:
		return n.found(ctx, socket)
	}
	return config.Usagef("the state folder %s has no job to resume; give --job FILE to found a swarm, or --join TICKET to join one", o.State)
}

// givenJob is the job of the options. They let go of it, for it may be large.
func (n *Node) givenJob() (*job.Job, error) {
	o := &n.options
	if loaded := o.Loaded; loaded != nil {
		o.Loaded = nil
		return loaded, nil
	}
	return job.Load(o.Job, job.Options{Components: o.Components})
}

func (n *Node) decode(data []byte) (*job.Job, error) {
	return job.Decode(data, job.Options{Components: n.options.Components})
}

func (n *Node) found(ctx context.Context, socket *adminSocket) error {
	j, err := n.givenJob()
	if err != nil {
		return err
	}
	data := j.Bytes()
	if len(data) > largeJob && !j.Decoded() {
		if j, err = n.decode(data); err != nil {
			return err
		}
	}
	n.options.Class = cmp.Or(n.options.Class, j.Classes()[0])
	if err := j.CheckClass(n.options.Class); err != nil {
		return &config.UsageError{Err: err}
	}
	return n.withPrepared(ctx, j, nil, func(p *prepared) error {
		if err := n.listen(nil); err != nil {
			return err
		}
		swarm := n.place.Load()
		if err := swarm.Found(n.options.Class); err != nil {
			return err
		}
		signed, err := swarm.Sign(j.Digest.String(), data)
		if err != nil {
			return err
		}
		if err := socket.open(n.options.State, n); err != nil {
			return err
		}
		return n.settle(p, signed, profile{FoundedWith: signed.Digest})
	})
}

func (n *Node) join(ctx context.Context, socket *adminSocket) error {
	o := &n.options
	text, err := o.Ticket()
	if err != nil {
		return err
	}
	ticket, err := admit.ParseTicket(text)
	if err != nil {
		return err
	}
	if o.Class = cmp.Or(o.Class, ticket.Class); o.Class != ticket.Class {
		return fmt.Errorf("the ticket admits to the class %q, not %q; ask the founder for `bbnode invite --class %s`", ticket.Class, o.Class, o.Class)
	}
	if err := socket.open(o.State, n); err != nil {
		return err
	}
	if err := n.listen(nil); err != nil {
		return err
	}
	signed, err := n.place.Load().Join(ctx, text)
	if err != nil {
		return err
	}
	j, err := n.decode(signed.Data)
	if err != nil {
		return err
	}
	return n.withPrepared(ctx, j, nil, func(p *prepared) error {
		return n.settle(p, signed, profile{Swarm: ticket.Swarm.String()})
	})
}

// settle makes a fresh state folder this node's, and begins its first session.
func (n *Node) settle(p *prepared, signed p2p.Job, fresh profile) error {
	f := n.folder.Load()
	if f == nil {
		opened, used, err := openFolder(n.options.State)
		if err != nil {
			return err
		}
		if used {
			return errors.Join(fmt.Errorf("another daemon has taken the state folder %s meanwhile", n.options.State), opened.Close())
		}
		f = opened
		n.folder.Store(f)
	}
	f.profile = fresh
	records := jobRecords(signed)
	records[store.Identity], records[store.Admission] = n.options.Identity, n.place.Load().State()
	if err := n.saveProfile(p, records); err != nil {
		return err
	}
	return n.launch(p, signed, nil)
}

func (n *Node) saveProfile(p *prepared, records map[store.Record][]byte) error {
	f := n.folder.Load()
	f.profile.Config, f.profile.Consent, f.profile.Bound = n.options.Config, p.consent, nil
	for _, address := range n.place.Load().Host().Network().ListenAddresses() {
		if text := address.String(); !strings.Contains(text, "p2p-circuit") {
			f.profile.Bound = append(f.profile.Bound, text)
		}
	}
	return f.put(records)
}

func (n *Node) resume(ctx context.Context, f *folder, socket *adminSocket) error {
	o := &n.options
	o.Inherit(f.profile.Config)
	if err := o.Check(); err != nil {
		return err
	}
	var identity, state, data, seal []byte
	if err := f.get(map[store.Record]*[]byte{store.Identity: &identity, store.Admission: &state, store.Job: &data, sealRecord: &seal}); err != nil {
		return err
	}
	j, err := n.decode(data)
	if err != nil {
		return err
	}
	if err := n.checkSameSwarm(f.profile, j); err != nil {
		return err
	}
	if err := socket.open(o.State, n); err != nil {
		return err
	}
	consent := f.profile.Consent
	if o.Gives("allow-data-export") && !o.AllowDataExport {
		consent = nil
	}
	return n.withPrepared(ctx, j, consent, func(p *prepared) error {
		checkpoint, skipped, err := f.Load()
		if err != nil {
			return err
		}
		for _, damage := range skipped {
			n.journal.add(admin.Event{Kind: EventStore, Warning: true, Text: fmt.Sprintf("%v; resuming from the checkpoint before it", damage)})
		}
		o.Identity = identity
		if err := n.listen(formerPorts(o.Listen, f.profile)); err != nil {
			return err
		}
		signed, err := n.place.Load().Resume(state, data, seal)
		if err != nil {
			return err
		}
		if err := n.saveProfile(p, map[store.Record][]byte{}); err != nil {
			return err
		}
		return n.launch(p, signed, checkpoint)
	})
}

// checkSameSwarm refuses a command line that asks for something else than the folder holds.
func (n *Node) checkSameSwarm(saved profile, current *job.Job) error {
	o := &n.options
	if o.Class != saved.Config.Class {
		return fmt.Errorf("the node in %s is of the class %q, and cannot become %q; give a new node its own --state", o.State, saved.Config.Class, o.Class)
	}
	if o.Job != "" || o.Loaded != nil {
		given, err := n.givenJob()
		if err != nil {
			return err
		}
		if given.Digest.String() != saved.FoundedWith && !given.Repeats(current) {
			return fmt.Errorf("the state folder %s holds a different job. To go on from its model with this one, run the founder without --job "+
				"and give the job to `bbnode update`; to start afresh, name another folder with --state", o.State)
		}
	}
	text, err := o.Ticket()
	if o.Join == "" || errors.Is(err, fs.ErrNotExist) {
		return nil // a ticket's file is a secret that a member may delete
	}
	if err != nil {
		return err
	}
	ticket, err := admit.ParseTicket(text)
	if err != nil {
		return err
	}
	switch {
	case saved.Swarm == "":
		return fmt.Errorf("the node in %s founded a swarm, and cannot join one; give the joiner its own --state", o.State)
	case saved.Swarm != ticket.Swarm.String():
		return fmt.Errorf("the node in %s belongs to another swarm than this ticket; give the joiner its own --state", o.State)
	}
	return nil
}

// formerPorts is where a node that leaves its ports to the system listened before. Its tickets and
// peers still name those.
func formerPorts(listen []string, saved profile) []string {
	anyPort := func(address string) bool { return slices.Contains(strings.Split(address, "/"), "0") }
	if slices.Equal(listen, saved.Config.Listen) && slices.ContainsFunc(listen, anyPort) {
		return saved.Bound
	}
	return nil
}

// listen opens the swarm's endpoint: on the preferred addresses if there are any and they are free.
func (n *Node) listen(preferred []string) error {
	o := &n.options
	addresses := o.Listen
	if preferred != nil {
		addresses = preferred
	}
	swarm, err := p2p.Open(p2p.Config{
		Identity: o.Identity, Name: o.NodeName(), Listen: addresses, Announce: o.Announce, Bootstrap: o.Bootstrap,
		Notify: n.onSwarmEvent,
		Save: func(state []byte) error {
			if f := n.folder.Load(); f != nil {
				return f.Put(map[store.Record][]byte{store.Admission: state})
			}
			return nil
		},
		Progress: func(done, total int64) { n.tasks.report("fetching the job", done, total) },
	})
	if err != nil && preferred != nil {
		return n.listen(nil)
	}
	if err == nil {
		n.place.Store(&place{swarm, o.NodeName(), o.Class})
	}
	return err
}

func (n *Node) onSwarmEvent(event p2p.Event) {
	n.journal.add(admin.Event{Kind: event.Kind, Text: event.Text, Warning: event.Warning, Peer: event.Peer})
	gone := slices.Contains([]string{"lost", "left", p2p.KindRevoked}, event.Kind)
	if s := n.session.Load(); gone && s != nil && s.wire != nil {
		s.drop(event.Peer)
	}
}
