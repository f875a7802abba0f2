package admit

import (
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
	"google.golang.org/protobuf/proto"

	"bbnode/peerselect/admit/internal/pb"
)

// TicketPrefix begins every ticket; its digit is the version of the format.
const TicketPrefix = "bb1"

// Letters and digits alone, of one case: a double click selects a ticket, and no shell changes it.
var ticketEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Grant is the owner's leave for the holders of one ticket to join.
type Grant struct {
	Swarm, Ticket peer.ID
	Class         string
	// Expires is zero for never.
	Expires time.Time
}

func verifyGrant(signed []byte) (Grant, error) {
	var m pb.Grant
	swarm, err := Verify(signed, &m)
	if err != nil {
		return Grant{}, err
	}
	if m.Class == "" || len(m.Class) > MaxClassLength {
		return Grant{}, fmt.Errorf("a class has 1 to %d bytes, not %d", MaxClassLength, len(m.Class))
	}
	grant := Grant{Swarm: swarm, Ticket: peer.ID(m.Ticket), Class: m.Class}
	if m.Expires != 0 {
		grant.Expires = time.Unix(m.Expires, 0)
	}
	return grant, nil
}

// Ticket lets any number of nodes join a swarm. It is a secret.
type Ticket struct {
	Grant
	Bootstrap []peer.AddrInfo

	signed []byte
	key    *Key
}

// Invite makes a ticket for the swarm that owner names. A zero expires means never.
func Invite(owner *Key, class string, expires time.Time, bootstrap []peer.AddrInfo) (*Ticket, error) {
	key, err := NewKey(NewSeed())
	if err != nil {
		return nil, err
	}
	m := &pb.Grant{Ticket: []byte(key.id), Class: class}
	if !expires.IsZero() {
		m.Expires = expires.Unix()
	}
	signed, err := owner.Sign(m)
	if err != nil {
		return nil, err
	}
	grant, err := verifyGrant(signed)
	if err != nil {
		return nil, err
	}
	return &Ticket{grant, bootstrap, signed, key}, nil
}

// Text is the form that users copy.
func (t *Ticket) Text() (string, error) {
	m := &pb.Ticket{Grant: t.signed, Seed: t.key.seed}
	for _, info := range t.Bootstrap {
		contact := &pb.Contact{Peer: []byte(info.ID)}
		for _, address := range info.Addrs {
			contact.Addresses = append(contact.Addresses, address.Bytes())
		}
		m.Bootstrap = append(m.Bootstrap, contact)
	}
	body, err := proto.Marshal(m)
	if err != nil {
		return "", fmt.Errorf("encoding the ticket: %w", err)
	}
	text := TicketPrefix + ticketEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
	if len(text) > MaxTicketLength {
		return "", fmt.Errorf("the ticket would be longer than %d characters; name fewer addresses with --announce", MaxTicketLength)
	}
	return text, nil
}

var errDamagedTicket = errors.New("the ticket is cut short or damaged; copy all of what `bbnode invite` printed")

// ParseTicket reads a ticket and checks its signature, but not its expiry: that is for the member
// that admits. Case, white space, and quotes around the ticket do not matter.
func ParseTicket(text string) (*Ticket, error) {
	if len(text) > MaxTicketLength {
		return nil, fmt.Errorf("this is not a ticket: it is longer than %d characters", MaxTicketLength)
	}
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`\ufeff")
	text, ok := strings.CutPrefix(strings.ToLower(text), TicketPrefix)
	if !ok {
		return nil, fmt.Errorf("this is not a ticket: one begins with %q, and `bbnode invite` on the founder prints it", TicketPrefix)
	}
	raw, err := ticketEncoding.DecodeString(text)
	end := len(raw) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(raw[:end]) != binary.BigEndian.Uint32(raw[end:]) {
		return nil, errDamagedTicket
	}
	ticket, err := decodeTicket(raw[:end])
	if err != nil {
		return nil, fmt.Errorf("the ticket is not valid: %w", err)
	}
	return ticket, nil
}

func decodeTicket(body []byte) (*Ticket, error) {
	var m pb.Ticket
	if err := proto.Unmarshal(body, &m); err != nil {
		return nil, err
	}
	grant, err := verifyGrant(m.Grant)
	if err != nil {
		return nil, err
	}
	key, err := NewKey(m.Seed)
	if err != nil {
		return nil, err
	}
	if key.id != grant.Ticket {
		return nil, ErrForged
	}
	ticket := &Ticket{Grant: grant, signed: m.Grant, key: key}
	for _, contact := range m.Bootstrap {
		var info peer.AddrInfo
		if info.ID, err = peer.IDFromBytes(contact.Peer); err != nil {
			return nil, err
		}
		for _, raw := range contact.Addresses {
			address, err := multiaddr.NewMultiaddrBytes(raw)
			if err != nil {
				return nil, err
			}
			info.Addrs = append(info.Addrs, address)
		}
		ticket.Bootstrap = append(ticket.Bootstrap, info)
	}
	return ticket, nil
}

// Apply makes the application of one peer. It holds no secret and is of no use to another peer.
func (t *Ticket) Apply(applicant peer.ID) ([]byte, error) {
	return t.key.Sign(&pb.Application{Grant: t.signed, Peer: []byte(applicant)})
}
