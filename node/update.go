package node

import (
	"context"
	"errors"
	"fmt"

	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
	"bbnode/node/p2p"
)

// updateRequest is the owner's new job, on its way to the goroutine of [Node.Run].
type updateRequest struct {
	job             *job.Job
	allowDataExport bool
	answer          func(admin.Updated, error)
}

// Update replaces the swarm's job with the one of that byte form. Only the founder can. If the job
// does not fit this node's data or model, nothing changes.
func (n *Node) Update(ctx context.Context, data []byte, allowDataExport bool) (updated admin.Updated, err error) {
	if _, err := n.running(); err != nil {
		return updated, err
	}
	j, err := n.decode(data)
	if err != nil {
		return updated, err
	}
	answered := make(chan struct{})
	request := updateRequest{j, allowDataExport, func(result admin.Updated, failure error) {
		updated, err = result, failure
		close(answered)
	}}
	select {
	case n.updates <- request:
		<-answered
		return updated, err
	case <-n.stopping.Done():
		return updated, errStopped
	case <-n.released:
		return updated, errStopped
	case <-ctx.Done():
		return updated, ctx.Err()
	}
}

// lead checks the owner's new job, signs it and runs it.
func (n *Node) lead(ctx context.Context, request updateRequest) (admin.Updated, error) {
	f, swarm, old, j := n.folder.Load(), n.place.Load(), n.session.Load(), request.job
	if f.profile.FoundedWith == "" {
		return admin.Updated{}, p2p.ErrNotOwner
	}
	updated := admin.Updated{JobDigest: j.Digest.String(), Generation: old.generation}
	if j.Digest == old.job.Digest {
		return updated, nil
	}
	for _, class := range old.job.Classes() {
		if err := j.CheckClass(class); err != nil {
			return updated, fmt.Errorf("members keep their classes through an update, but %w", err)
		}
	}
	n.options.AllowDataExport = request.allowDataExport
	err := n.withPrepared(ctx, j, f.profile.Consent, func(p *prepared) error {
		if _, err := p.newEngine(swarm.ID(), 0, 0, old.recorder.snapshot()); err != nil {
			return fmt.Errorf("the new job cannot go on from this node's state: %w; to start afresh, found a new swarm", err)
		}
		signed, err := swarm.Sign(j.Digest.String(), j.Bytes())
		if err != nil {
			return err
		}
		if err := n.saveProfile(p, jobRecords(signed)); err != nil {
			return err
		}
		updated.Generation, updated.Changed = signed.Generation, true
		return n.replace(p, signed)
	})
	return updated, err
}

// follow runs the generation that a member has passed on, or else fails with the reason.
func (n *Node) follow(ctx context.Context, signed p2p.Job) {
	f, old := n.folder.Load(), n.session.Load()
	j, err := n.decode(signed.Data)
	if err == nil {
		// It is saved whatever comes next, so that a restart with consent or other data is for this job.
		err = f.put(jobRecords(signed))
	}
	if err == nil {
		err = n.withPrepared(ctx, j, f.profile.Consent, func(p *prepared) error { return n.replace(p, signed) })
	}
	if err != nil && ctx.Err() == nil {
		old.fail(fmt.Errorf("the swarm's job was updated, and this node cannot follow: %w", err))
	}
}

// replace ends the current session and begins that of a saved job from its last checkpoint.
func (n *Node) replace(p *prepared, signed p2p.Job) error {
	old := n.session.Load()
	if old.driver != nil {
		old.driver.halt()
	}
	err := old.close()
	if err == nil {
		err = n.launch(p, signed, old.recorder.snapshot())
	}
	if err != nil {
		n.session.Load().fail(fmt.Errorf("taking up the updated job: %w", err))
	}
	return err
}

// running is the session, or an error while the node has none.
func (n *Node) running() (*session, error) {
	if s := n.session.Load(); s != nil {
		return s, nil
	}
	return nil, errors.New("the node has no job yet: it is still joining; `bbnode status` says what it waits for")
}

// Program is the compiled program that the node runs, or nil while it is joining.
func (n *Node) Program() *ir.Compiled {
	if s := n.session.Load(); s != nil {
		return s.job.Compiled
	}
	return nil
}
