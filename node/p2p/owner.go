package p2p

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"bbnode/ir"
	"bbnode/peerselect/admit"
)

// ErrNotOwner is the error of what only the founder can do.
var ErrNotOwner = errors.New("only the node that founded the swarm holds its owner key; run this command there")

// Sign makes the next generation of the job, to be saved and given to [Swarm.Run]. Only the owner can.
func (s *Swarm) Sign(digest string, data []byte) (Job, error) {
	s.mu.Lock()
	owner, generation := s.standing.owner, s.jobs.newest+1
	s.mu.Unlock()
	switch {
	case owner == nil:
		return Job{}, ErrNotOwner
	case int64(len(data)) > maxJob:
		return Job{}, fmt.Errorf("the job has %d bytes; the limit is %d", len(data), int64(maxJob))
	case plain(digest, maxDigest) != digest:
		return Job{}, fmt.Errorf("a job's digest is printable text of at most %d bytes", maxDigest)
	}
	seal, err := admit.SealJob(owner, generation, digest, data)
	return Job{Data: data, Seal: seal, Digest: digest, Generation: generation}, err
}

// Invite makes a ticket for class, valid for so long, or for ever if that is 0. Only the owner can.
// The warning is not empty if the ticket's addresses cannot be reached from outside.
func (s *Swarm) Invite(class string, valid time.Duration) (ticket, warning string, err error) {
	s.mu.Lock()
	owner, contacts := s.standing.owner, s.ticketContacts()
	s.mu.Unlock()
	if owner == nil {
		return "", "", ErrNotOwner
	}
	var expires time.Time
	if valid != 0 {
		expires = time.Now().Add(valid)
	}
	t, err := admit.Invite(owner, class, expires, contacts)
	if err != nil {
		return "", "", err
	}
	var addresses []ma.Multiaddr
	for _, contact := range contacts {
		addresses = append(addresses, contact.Addrs...)
	}
	switch {
	case every(addresses, isLoopback):
		warning = "the ticket has only loopback addresses: other machines cannot join; run this node with another --listen"
	case every(addresses, manet.IsPrivateAddr):
		warning = "the ticket has only private addresses: it cannot be used from outside this network; if it should be, forward a port and run this node with --announce"
	}
	ticket, err = t.Text()
	return ticket, warning, err
}

// ticketContacts are this node and a few members that need no relay, so that a ticket works while
// the founder is down. Members of the relay class come first: they are there to be reached.
func (s *Swarm) ticketContacts() []peer.AddrInfo {
	var relays, others []peer.AddrInfo
	for c := range s.live() {
		a := c.news
		info := peer.AddrInfo{ID: c.id, Addrs: a.addresses[:min(len(a.addresses), 2)]}
		if a.admission.Class == RelayClass {
			relays = append(relays, info)
		} else if len(a.relays) == 0 {
			others = append(others, info)
		}
	}
	contacts := slices.Concat([]peer.AddrInfo{{ID: s.key.ID(), Addrs: s.self.addresses}}, relays, others)
	return contacts[:min(len(contacts), ticketContacts)]
}

// Revoke puts out a member, given by id or name, or all holders of a ticket. It returns the known
// members that are out. Only the owner can.
func (s *Swarm) Revoke(target string) (out []ir.PeerID, err error) {
	s.update(func() {
		known := s.admissions()
		var signed []byte
		if signed, err = s.revocationOf(target, known); err != nil {
			return
		}
		err = s.addRevocation(signed)
		for _, a := range known {
			if s.revoked(a) != nil {
				out = append(out, ir.PeerID(a.Peer.String()))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(out)
	return out, s.save()
}

// admissions are those of all known members, joiners included.
func (s *Swarm) admissions() (known []*admit.Admission) {
	for _, c := range s.contacts {
		if c.admission != nil && s.revoked(c.admission) == nil {
			known = append(known, c.admission)
		}
	}
	return known
}

func (s *Swarm) revocationOf(target string, known []*admit.Admission) ([]byte, error) {
	owner := s.standing.owner
	if owner == nil {
		return nil, ErrNotOwner
	}
	var byID, byName []*admit.Admission
	for _, a := range known {
		if c := s.contacts[a.Peer]; string(c.text) == target {
			byID = append(byID, a)
		} else if c.name == target {
			byName = append(byName, a)
		}
	}
	ticket, err := admit.ParseTicket(target)
	switch {
	case err == nil && ticket.Swarm != s.standing.swarm:
		return nil, errors.New("that ticket belongs to another swarm")
	case err == nil:
		return admit.RevokeTicket(owner, ticket.Ticket, known)
	case len(byID) == 1:
		return admit.RevokePeer(owner, byID[0], known)
	case target == string(s.ID()) || target == s.config.Name && len(byName) == 0:
		return nil, errors.New("the founder cannot revoke itself")
	case len(byName) == 1:
		return admit.RevokePeer(owner, byName[0], known)
	case len(byName) > 1:
		return nil, fmt.Errorf("%d members are named %q; give the peer id that `bbnode peers` shows", len(byName), target)
	case strings.HasPrefix(target, admit.TicketPrefix) && len(target) > maxName:
		return nil, err
	}
	return nil, fmt.Errorf("no known member has the name or id %.80q; `bbnode peers` lists them", target)
}
