package p2p

import (
	"context"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/peerselect/admit"
)

// standing is this node's right to be in the swarm, and what it knows of others' loss of theirs.
type standing struct {
	swarm peer.ID
	// A joiner has an application until it gets its admission.
	application []byte
	admission   *admit.Admission
	// owner is nil but on the founder.
	owner       *admit.Key
	revocations admit.Revocations
	// err says why this node is out for good.
	err error
}

// enter takes up a standing, and then runs more under the same lock.
func (s *Swarm) enter(standing standing, more func()) (err error) {
	s.update(func() {
		if s.standing.swarm != "" {
			err = errors.New("the node is in a swarm already")
			return
		}
		s.standing = standing
		more()
		s.upkeepDue.raise()
	})
	return err
}

// sociable reports whether the node makes and takes connections. A joiner must, to get the job;
// any other waits until it can say which incarnation it is.
func (s *Swarm) sociable() bool {
	return (s.standing.application != nil || s.running()) && s.standing.err == nil && !s.self.left
}

// Found begins a new swarm with this node as its owner and a member of class. [Swarm.Sign] gives
// its first job.
func (s *Swarm) Found(class string) error {
	owner, err := admit.NewKey(admit.NewSeed())
	if err != nil {
		return err
	}
	admission, err := admit.Found(owner, s.key.ID(), class)
	if err != nil {
		return fmt.Errorf("founding the swarm: %w", err)
	}
	return s.enter(standing{swarm: owner.ID(), admission: admission, owner: owner}, func() {})
}

// Join gets admitted by a ticket and fetches the job. It tries until a member answers, one refuses
// for good, or ctx ends; meanwhile [Swarm.Warnings] says what is in the way.
func (s *Swarm) Join(ctx context.Context, ticket string) (Job, error) {
	t, err := admit.ParseTicket(ticket)
	if err != nil {
		return Job{}, err
	}
	application, err := t.Apply(s.key.ID())
	if err != nil {
		return Job{}, err
	}
	if err := s.enter(standing{swarm: t.Swarm, application: application}, func() { s.addBootstrap(t.Bootstrap) }); err != nil {
		return Job{}, err
	}
	var job Job
	var refused error
	err = s.await(ctx, func() bool {
		select {
		case job = <-s.jobs.updates:
			return true
		default:
			refused = s.standing.err
			return refused != nil
		}
	})
	return job, errors.Join(err, refused)
}

// Class is the class that this node was admitted to.
func (s *Swarm) Class() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standing.admission == nil {
		return ""
	}
	return s.standing.admission.Class
}

// Err is not nil once this node has been revoked, or refused for good as a joiner.
func (s *Swarm) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.standing.err
}

// addRevocation verifies a revocation, passes it on, and acts on it.
func (s *Swarm) addRevocation(signed []byte) error {
	revocations := &s.standing.revocations
	fresh, err := revocations.Add(s.standing.swarm, signed)
	if !fresh {
		return err
	}
	if own := s.standing.admission; own != nil && revocations.Against(own) != nil {
		s.standing.err = errRevoked
	}
	for _, c := range s.contacts {
		for _, l := range c.links {
			l.due.raise() // its writer sends the revocations that it has not sent yet
		}
		if c.admission == nil {
			continue
		}
		if r := s.revoked(c.admission); r != nil {
			s.dismiss(c, r)
			s.table.Forget(c.text)
			c.news, c.bootstrap = nil, nil
		}
	}
	s.changed.raise()
	s.saveDue.raise()
	s.saveNow.raise()
	return nil
}

var errRevoked = fmt.Errorf("this node is out of the swarm: %w; to join again it needs a new ticket and a new state folder", admit.ErrRevoked)

// revoked gives the refusal that a revoked admission gets, or nil.
func (s *Swarm) revoked(a *admit.Admission) *refusal {
	r := s.standing.revocations.Against(a)
	if r == nil {
		return nil
	}
	return &refusal{kind: KindRefused, text: "the swarm's owner has revoked it or its ticket", final: true, proof: r.Bytes()}
}
