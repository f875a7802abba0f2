//go:build netns

package netns

import (
	"testing"

	"bbnode/node/admin"
)

const (
	megabyte = 1_000_000
	megabit  = 1_000_000
)

// twoHomes starts a gossip job with a 20 MB model on two nodes behind separate routers, and a relay
// that both can reach.
func twoHomes(t *testing.T, mapping string) (relay, a, b daemon) {
	internet, h := newWorld(t)
	relay = internet.machine().run("relay", "--class", "relay", "--job", writeJob(h, "gossip", writeNetwork(h, 20*megabyte), endless))
	ticket := relay.Invite()
	a = internet.behindNAT(mapping).machine().run("a", holding(0, 100, "--join", ticket)...)
	b = internet.behindNAT(mapping).machine().run("b", holding(1, 100, "--join", ticket)...)
	return relay, a, b
}

// exchange waits until a and b have a path of that kind, and each has received two more models.
func exchange(a, b daemon, path string) {
	for d, other := range map[daemon]string{a: b.Name, b: a.Name} {
		before := d.Until("a "+path+" path", func(admin.Status) bool { return d.peer(other).Path == path }).Wire.BytesReceived
		d.Until("two models", func(s admin.Status) bool { return s.Wire.BytesReceived >= before+40*megabyte })
	}
}

func TestModelCrossesARelay(t *testing.T) {
	relay, a, b := twoHomes(t, scattersPorts)
	exchange(a, b, "relayed")
	if carried := relay.peer("a").BytesReceived; carried < 40*megabyte {
		t.Errorf("the relay got only %d bytes from a", carried)
	}
}

func TestModelCrossesAPunchedHole(t *testing.T) {
	relay, a, b := twoHomes(t, keepsPorts)
	exchange(a, b, "direct")
	relay.Kill()
	exchange(a, b, "direct")
}

func TestNoRouteIsReported(t *testing.T) {
	internet, h := newWorld(t)
	founder := internet.behindNAT(keepsPorts).machine().run("founder", "--job", writeJob(h, "fedavg", digits))
	ticket := founder.Invite()
	founder.Command("invite").Want(0, "cannot be used from outside")
	internet.behindNAT(keepsPorts).joiners(1, 2, ticket)[0].warns("no route to any member")
}

func TestClientsThatOnlyDialPort443(t *testing.T) {
	internet, h := newWorld(t)
	server := internet.machine().run("server", "--listen", "/ip4/0.0.0.0/tcp/443", "--job", writeJob(h, "fedavg", digits, "rounds = 5"))
	var clients []daemon
	for i, name := range []string{"a", "b"} {
		m := internet.machine()
		m.onlyDialsOut(443)
		clients = append(clients, m.run(name, holding(i, 2, "--join", server.Invite())...))
	}
	finishAlike(server, clients...)
}

func TestLargeModelCrossesOnDefaultSettings(t *testing.T) {
	internet, h := newWorld(t)
	size := form(100, 1000) * megabyte
	server := internet.machine().run("server", "--job", writeJob(h, "fedavg", writeNetwork(h, size), "rounds = 1", "min_peers = 1"))
	ticket, untrained := server.Invite(), server.Status().ModelSHA256
	client := internet.joiners(1, 500, ticket)[0]
	finishAlike(server, client)
	s, c := server.Status(), client.Status()
	if s.ModelSHA256 == untrained || s.Wire.BytesReceived < uint64(size) {
		t.Errorf("the client's model did not arrive: %+v", s)
	}
	t.Logf("peak memory: server %d MB, client %d MB", s.PeakRSSBytes/megabyte, c.PeakRSSBytes/megabyte)
	server.doubtsNobody()
	client.doubtsNobody()
}
