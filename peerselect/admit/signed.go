// Package admit decides who belongs to a swarm. It does no IO and reads no clock.
//
// A swarm is named by its owner's key. Trust flows from there in signed records:
//
//	grant        the owner lets the holders of a ticket's key join one class until some time
//	application  the ticket's key names the peer that wants to join
//	approval     a member, having checked the expiry, countersigns the application
//	admission    the approvals that lead from the owner to one member; it does not expire
//	revocation   the owner closes a ticket, and puts out one or all of its holders
//	job seal     the owner names a generation of the job
package admit

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/record"
	"google.golang.org/protobuf/proto"
)

// The limits of this package.
const (
	// MaxTicketLength is in characters, white space included.
	MaxTicketLength = 8192
	// MaxClassLength is in bytes.
	MaxClassLength = 64
	// MaxChain is the most approvals between the owner and a member.
	MaxChain = 16
)

// Key is an Ed25519 key: a node's, a ticket's or an owner's.
type Key struct {
	seed    []byte
	private crypto.PrivKey
	id      peer.ID
}

// NewSeed gives the seed of a random key.
func NewSeed() []byte {
	seed := make([]byte, ed25519.SeedSize)
	_, _ = rand.Read(seed) // documented never to fail
	return seed
}

// NewKey derives a key from 32 bytes.
func NewKey(seed []byte) (*Key, error) {
	if len(seed) != ed25519.SeedSize {
		return nil, fmt.Errorf("a key has %d bytes, not %d", ed25519.SeedSize, len(seed))
	}
	private, err := crypto.UnmarshalEd25519PrivateKey(ed25519.NewKeyFromSeed(seed))
	if err != nil {
		return nil, fmt.Errorf("deriving a key: %w", err)
	}
	id, err := peer.IDFromPrivateKey(private)
	if err != nil {
		return nil, fmt.Errorf("deriving a key's id: %w", err)
	}
	return &Key{seed, private, id}, nil
}

// ID names the key.
func (k *Key) ID() peer.ID { return k.id }

// Seed is the secret that [NewKey] takes.
func (k *Key) Seed() []byte { return k.seed }

// Private is the key as libp2p wants it.
func (k *Key) Private() crypto.PrivKey { return k.private }

// Sign wraps m in a signed envelope that can be verified only as a message of the same type.
func (k *Key) Sign(m proto.Message) ([]byte, error) {
	envelope, err := record.Seal(protoRecord{m}, k.private)
	if err != nil {
		return nil, fmt.Errorf("signing: %w", err)
	}
	return envelope.Marshal()
}

// Verify decodes what [Key.Sign] made into m, and says who signed it.
func Verify(signed []byte, m proto.Message) (peer.ID, error) {
	envelope, err := record.ConsumeTypedEnvelope(signed, protoRecord{m})
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrForged, err)
	}
	if envelope.PublicKey.Type() != crypto.Ed25519 {
		return "", fmt.Errorf("%w: its key is not Ed25519", ErrForged)
	}
	return peer.IDFromPublicKey(envelope.PublicKey)
}

// verifyOwner is Verify for a record that only the owner of swarm may sign.
func verifyOwner(swarm peer.ID, signed []byte, m proto.Message) error {
	signer, err := Verify(signed, m)
	if err == nil && signer != swarm {
		return ErrOtherSwarm
	}
	return err
}

// Why a record is not accepted.
var (
	ErrForged     = errors.New("a signature is not valid")
	ErrOtherSwarm = errors.New("it belongs to another swarm")
	ErrExpired    = errors.New("the ticket has expired")
	ErrRevoked    = errors.New("the swarm's owner has revoked it")
)

// protoRecord makes a message a libp2p record whose signature domain is the message's name.
type protoRecord struct{ m proto.Message }

func (r protoRecord) Domain() string                 { return string(proto.MessageName(r.m)) }
func (protoRecord) Codec() []byte                    { return []byte{1} }
func (r protoRecord) MarshalRecord() ([]byte, error) { return proto.Marshal(r.m) }
func (r protoRecord) UnmarshalRecord(b []byte) error { return proto.Unmarshal(b, r.m) }
