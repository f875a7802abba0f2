package admit

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/protobuf/proto"

	"bbnode/peerselect/admit/internal/pb"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() *Key { return must(NewKey(NewSeed())) }

// member approves with key, which for the founder is the owner's.
type member struct {
	key *Key
	*Admission
}

func founder() member {
	owner := newKey()
	return member{owner, must(Found(owner, newKey().ID(), "server"))}
}

func (m member) invite() *Ticket { return must(Invite(m.key, "client", noon, nil)) }

func (m member) admit(t *Ticket) member {
	key := newKey()
	return member{key, must(m.Approve(m.key, must(t.Apply(key.ID())), key.ID(), noon))}
}

func Example() {
	owner, _ := NewKey(NewSeed())
	first, _ := NewKey(NewSeed())
	founder, _ := Found(owner, first.ID(), "server")
	ticket, _ := Invite(owner, "client", noon, nil)

	joiner, _ := NewKey(NewSeed())
	application, _ := ticket.Apply(joiner.ID())
	admission, _ := founder.Approve(owner, application, joiner.ID(), noon.Add(-time.Hour))
	fmt.Println(admission.Class)
	_, err := founder.Approve(owner, application, joiner.ID(), noon.Add(time.Hour))
	fmt.Println(err)
	// Output:
	// client
	// the ticket has expired (2030-01-01T12:00:00Z)
}

func TestAdmissionOutlastsItsTicket(t *testing.T) {
	f := founder()
	old := must(Invite(f.key, "client", time.Unix(1000, 0), nil))
	key := newKey()
	admission := must(f.Approve(f.key, must(old.Apply(key.ID())), key.ID(), time.Unix(999, 0)))
	if got := must(VerifyAdmission(admission.Bytes())); got.Peer != key.ID() || got.Swarm != f.Swarm || got.Class != "client" {
		t.Errorf("got %+v", got.Holder)
	}
}

func TestApplicationsThatAreRefused(t *testing.T) {
	f, applicant := founder(), newKey().ID()
	ticket := f.invite()
	// A client's ticket with the grant of a server's, whose key it lacks.
	promoted := *ticket
	promoted.signed = must(Invite(f.key, "server", noon, nil)).signed
	for name, c := range map[string]struct {
		application []byte
		want        error
	}{
		"another peer's":  {must(ticket.Apply(newKey().ID())), ErrForged},
		"another swarm's": {must(founder().invite().Apply(applicant)), ErrOtherSwarm},
		"another grant":   {must(promoted.Apply(applicant)), ErrForged},
		"another record":  {ticket.signed, ErrForged},
	} {
		if _, err := f.Approve(f.key, c.application, applicant, noon); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestOnlyAChainFromTheOwnerAdmits(t *testing.T) {
	f, outsider := founder(), newKey()
	ticket := f.invite()
	a := f.admit(ticket)
	b := a.admit(ticket)
	own := must(outsider.Sign(&pb.Approval{Application: must(ticket.Apply(outsider.ID()))}))
	for name, approvals := range map[string][][]byte{
		"none":                 nil,
		"its own":              {own},
		"its own after a true": {a.approvals[0], own},
		"without the owner's":  b.approvals[1:],
	} {
		if _, err := VerifyAdmission(must(proto.Marshal(&pb.Admission{Approvals: approvals}))); !errors.Is(err, ErrForged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for i := range a.Bytes() {
		damaged := slices.Clone(a.Bytes())
		damaged[i] ^= 1
		if _, err := VerifyAdmission(damaged); err == nil {
			t.Errorf("accepted with byte %d changed", i)
		}
	}
	for len(b.chain) < MaxChain {
		b = b.admit(ticket)
	}
	if _, err := b.Approve(b.key, must(ticket.Apply(outsider.ID())), outsider.ID(), noon); err == nil {
		t.Error("a chain grew beyond the limit")
	}
}

func TestWhomARevocationPutsOut(t *testing.T) {
	f := founder()
	ticket, other := f.invite(), f.invite()
	target, fellow := f.admit(ticket), f.admit(ticket)
	guest := target.admit(other)
	known := []*Admission{target.Admission, fellow.Admission, guest.Admission}
	var ofPeer, ofTicket Revocations
	must(ofPeer.Add(f.Swarm, must(RevokePeer(f.key, target.Admission, known))))
	must(ofTicket.Add(f.Swarm, must(RevokeTicket(f.key, ticket.Ticket, known))))
	again := must(f.Approve(f.key, must(other.Apply(target.Peer)), target.Peer, noon))
	for name, c := range map[string]struct {
		admission        *Admission
		byPeer, byTicket bool
	}{
		"the target":                    {target.Admission, true, true},
		"the target with a new ticket":  {again, true, false},
		"a known holder":                {fellow.Admission, false, true},
		"one that the target let in":    {guest.Admission, false, false},
		"a newcomer with the ticket":    {fellow.admit(ticket).Admission, true, true},
		"a newcomer through the target": {target.admit(other).Admission, true, true},
		"a newcomer through the guest":  {guest.admit(other).Admission, false, false},
		"the founder":                   {f.Admission, false, false},
	} {
		if byPeer, byTicket := ofPeer.Against(c.admission) != nil, ofTicket.Against(c.admission) != nil; byPeer != c.byPeer || byTicket != c.byTicket {
			t.Errorf("%s: out by the peer's revocation: %v; by the ticket's: %v", name, byPeer, byTicket)
		}
	}
	if _, err := ofPeer.Add(f.Swarm, must(RevokePeer(fellow.key, guest.Admission, nil))); err == nil {
		t.Error("a member could revoke")
	}
}

func TestJobSeal(t *testing.T) {
	owner := newKey()
	signed := must(SealJob(owner, 3, "digest", []byte("job")))
	seal := must(VerifyJobSeal(owner.ID(), signed))
	if seal.Generation != 3 || seal.Size != 3 || seal.Check([]byte("job")) != nil || seal.Check([]byte("Job")) == nil {
		t.Errorf("got %+v", seal)
	}
	if _, err := VerifyJobSeal(peer.ID("other"), signed); !errors.Is(err, ErrOtherSwarm) {
		t.Errorf("got %v", err)
	}
}
