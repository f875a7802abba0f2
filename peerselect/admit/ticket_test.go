package admit

import (
	"reflect"
	"strings"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/multiformats/go-multiaddr"
)

func sampleTicket() (*Ticket, string) {
	addresses := []multiaddr.Multiaddr{multiaddr.StringCast("/ip4/192.0.2.1/tcp/4747"), multiaddr.StringCast("/dns/example.org/udp/4747/quic-v1")}
	ticket := must(Invite(newKey(), "client", noon, []peer.AddrInfo{{ID: newKey().ID(), Addrs: addresses}}))
	return ticket, must(ticket.Text())
}

func TestTicketSurvivesCopyAndPaste(t *testing.T) {
	ticket, text := sampleTicket()
	if len(text) > 500 {
		t.Errorf("the ticket has %d characters", len(text))
	}
	for _, pasted := range []string{text, "\ufeff" + text + "\r\n", `"` + text + `"`, strings.ToUpper(text), text[:72] + "\n\u00a0 " + text[72:]} {
		got := must(ParseTicket(pasted))
		if got.Grant != ticket.Grant || !reflect.DeepEqual(got.Bootstrap, ticket.Bootstrap) {
			t.Errorf("%q gave %+v", pasted, got)
		}
	}
}

func TestDamagedTicketsAreExplained(t *testing.T) {
	ticket, text := sampleTicket()
	ticket.key = newKey()
	cases := map[string]string{"": "begins with", "job.toml": "begins with", strings.Repeat(text, 30): "longer than", must(ticket.Text()): "not valid"}
	for i := len(TicketPrefix); i < len(text); i++ {
		cases[text[:i]] = "cut short"
		cases[text[:i]+text[i+1:]] = "damaged"
	}
	for damaged, want := range cases {
		if _, err := ParseTicket(damaged); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", damaged, err, want)
		}
	}
}

// FuzzTicket takes its input as text, and also as the body behind the checksum.
func FuzzTicket(f *testing.F) {
	_, text := sampleTicket()
	raw := must(ticketEncoding.DecodeString(text[len(TicketPrefix):]))
	f.Add([]byte(text))
	f.Add(raw[:len(raw)-4])
	f.Fuzz(func(t *testing.T, input []byte) {
		ticket, err := ParseTicket(string(input))
		if err != nil {
			if ticket, err = decodeTicket(input); err != nil {
				return
			}
		}
		text, err := ticket.Text()
		if err != nil {
			return
		}
		if again, err := ParseTicket(text); err != nil || again.Grant != ticket.Grant {
			t.Errorf("%q does not read back: %v", text, err)
		}
	})
}

func FuzzAdmission(f *testing.F) {
	first := founder()
	f.Add(first.admit(first.invite()).admit(first.invite()).Bytes())
	f.Fuzz(func(t *testing.T, input []byte) {
		if a, err := VerifyAdmission(input); err == nil && (a.Class == "" || a.Swarm != a.chain[0].Swarm) {
			t.Errorf("accepted %+v", a.Holder)
		}
	})
}
