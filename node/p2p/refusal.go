package p2p

import (
	"errors"
	"fmt"

	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
)

// refusal is why one node will not have a link with another. Both show it.
type refusal struct {
	// kind is that of the [Warning].
	kind string
	// text calls the refused node "it".
	text string
	// final is set if trying again will not help.
	final bool
	// proof is the revocation, if that is the reason.
	proof []byte
}

func (r *refusal) Error() string { return r.text }

func (r *refusal) encode() *pb.Refusal {
	return &pb.Refusal{Kind: r.kind, Text: r.text, Final: r.final, Revocation: r.proof}
}

func decodeRefusal(m *pb.Refusal) *refusal {
	kind := KindRefused
	if m.Kind == KindTwin || m.Kind == KindCutOff || m.Kind == KindVersion {
		kind = m.Kind
	}
	return &refusal{kind, plain(m.Text, maxText), m.Final, m.Revocation}
}

// refuseCredentials words an error of package admit.
func refuseCredentials(err error) *refusal {
	text := err.Error()
	switch {
	case errors.Is(err, admit.ErrForged):
		text = "its ticket or admission is forged: " + admit.ErrForged.Error()
	case errors.Is(err, admit.ErrOtherSwarm):
		text = "its ticket is for another swarm"
	case errors.Is(err, admit.ErrExpired):
		text += "; `bbnode invite` on the founder makes a new one"
	}
	return &refusal{kind: KindRefused, text: text, final: true}
}

func refuseProtocol(theirs uint32) *refusal {
	text := fmt.Sprintf("it speaks protocol version %d and the other %d; install one release of bbnode on both", theirs, protocolVersion)
	return &refusal{kind: KindVersion, text: text, final: true}
}

const twinText = "two daemons have one identity, as after copying a state folder; stop one, and let it join with a new folder"

// wasRefused takes note that c has refused this node.
func (s *Swarm) wasRefused(c *contact, r *refusal) {
	text := fmt.Sprintf("%s refused this node: %s", c.label(), r.text)
	s.warn(r.kind, c.text, text)
	c.refusedBy = r
	if r.proof != nil {
		_ = s.addRevocation(r.proof) // a member believes only what the owner signed
	}
	if r.final && s.standing.admission == nil {
		s.standing.err = errors.New(text)
	}
}

// dismiss closes the links to c, and tells it why.
func (s *Swarm) dismiss(c *contact, r *refusal) {
	for _, l := range c.links {
		l.out.Refusal = r.encode()
		s.endLink(l)
		s.warn(r.kind, c.text, fmt.Sprintf("refused %s: %s", c.label(), r.text))
	}
}
