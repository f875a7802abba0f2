package node

import (
	"cmp"
	"errors"
	"time"

	"bbnode/ir"
	"bbnode/node/admin"
)

// Invite makes a ticket that is valid for so long, or for ever if that is 0. The empty class stands
// for the one that holds data. Only the founder can.
func (n *Node) Invite(class string, valid time.Duration) (admin.Invitation, error) {
	s, err := n.running()
	if err != nil {
		return admin.Invitation{}, err
	}
	if valid < 0 {
		return admin.Invitation{}, errors.New("a ticket cannot be valid for a negative time")
	}
	invitation := admin.Invitation{Class: cmp.Or(class, s.job.DataClass())}
	if err := s.job.CheckClass(invitation.Class); err != nil {
		return admin.Invitation{}, err
	}
	invitation.Ticket, invitation.Warning, err = s.swarm.Invite(invitation.Class, valid)
	return invitation, err
}

// Revoke puts out a member, given by id or name, or all holders of a ticket, and gives the known
// members that are out. Only the founder can.
func (n *Node) Revoke(target string) ([]ir.PeerID, error) {
	s, err := n.running()
	if err != nil {
		return nil, err
	}
	return s.swarm.Revoke(target)
}
