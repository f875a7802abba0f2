package admit

import (
	"fmt"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"bbnode/peerselect/admit/internal/pb"
)

// Holder is a peer with the grant that it applied by.
type Holder struct {
	Grant
	Peer peer.ID
}

// Admission is verified proof that a peer was let into a swarm. It is immutable.
type Admission struct {
	Holder
	// chain begins with the peer that the owner approved, and ends with Holder.
	chain     []Holder
	approvals [][]byte
	encoded   []byte
}

// Bytes is what [VerifyAdmission] reads.
func (a *Admission) Bytes() []byte { return a.encoded }

func verifyApplication(signed []byte) (Holder, error) {
	var m pb.Application
	signer, err := Verify(signed, &m)
	if err != nil {
		return Holder{}, err
	}
	grant, err := verifyGrant(m.Grant)
	if err != nil {
		return Holder{}, err
	}
	if signer != grant.Ticket {
		return Holder{}, ErrForged
	}
	return Holder{grant, peer.ID(m.Peer)}, nil
}

// VerifyAdmission checks every signature from the owner down. The caller compares Swarm and Peer
// with what it expects, and asks its [Revocations].
func VerifyAdmission(encoded []byte) (*Admission, error) {
	var m pb.Admission
	if err := proto.Unmarshal(encoded, &m); err != nil || len(m.Approvals) == 0 {
		return nil, ErrForged
	}
	if len(m.Approvals) > MaxChain {
		return nil, fmt.Errorf("more than %d members stand between it and the owner; join through the founder", MaxChain)
	}
	a := &Admission{approvals: m.Approvals, encoded: encoded}
	for i, signed := range m.Approvals {
		var approval pb.Approval
		signer, err := Verify(signed, &approval)
		if err != nil {
			return nil, err
		}
		holder, err := verifyApplication(approval.Application)
		if err != nil {
			return nil, err
		}
		if i == 0 && signer != holder.Swarm || i > 0 && (signer != a.Peer || holder.Swarm != a.Swarm) {
			return nil, ErrForged
		}
		a.Holder, a.chain = holder, append(a.chain, holder)
	}
	return a, nil
}

// Found admits the founder to the swarm that owner names.
func Found(owner *Key, founder peer.ID, class string) (*Admission, error) {
	ticket, err := Invite(owner, class, time.Time{}, nil)
	if err != nil {
		return nil, err
	}
	application, err := ticket.Apply(founder)
	if err != nil {
		return nil, err
	}
	return approve(owner, nil, application)
}

// Approve countersigns an applicant's application, if its ticket is good at the time now. The key
// is that of a's peer, or the owner's. The caller asks its [Revocations] about the result.
func (a *Admission) Approve(key *Key, application []byte, applicant peer.ID, now time.Time) (*Admission, error) {
	holder, err := verifyApplication(application)
	switch {
	case err != nil:
		return nil, err
	case holder.Peer != applicant:
		return nil, ErrForged
	case holder.Swarm != a.Swarm:
		return nil, ErrOtherSwarm
	case !holder.Expires.IsZero() && now.After(holder.Expires):
		return nil, fmt.Errorf("%w (%s)", ErrExpired, holder.Expires.UTC().Format(time.RFC3339))
	case key.id == a.Swarm:
		return approve(key, nil, application)
	}
	return approve(key, a.approvals, application)
}

func approve(key *Key, before [][]byte, application []byte) (*Admission, error) {
	approval, err := key.Sign(&pb.Approval{Application: application})
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(&pb.Admission{Approvals: append(slices.Clone(before), approval)})
	if err != nil {
		return nil, fmt.Errorf("encoding the admission: %w", err)
	}
	return VerifyAdmission(encoded)
}
