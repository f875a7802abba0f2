package p2p

import (
	"crypto/sha256"

	"bbnode/ir"
	"bbnode/peerselect/admit"
)

// Identity is a node's private key. The daemon saves it.
type Identity []byte

// NewIdentity makes a random identity.
func NewIdentity() Identity { return admit.NewSeed() }

// IdentityFromSeed derives an identity that anyone who knows the seed can derive too.
func IdentityFromSeed(seed string) Identity {
	sum := sha256.Sum256([]byte("bbnode identity " + seed))
	return sum[:]
}

// ID is this node's.
func (s *Swarm) ID() ir.PeerID { return s.id }
