//go:build netns

package netns

import (
	"bytes"
	"encoding/base32"
	"encoding/binary"
	"hash/crc32"
	"os"
	"strings"
	"testing"
	"time"

	"bbnode/node/admin"
	"bbnode/peerselect/admit"
)

// waitingServer founds a swarm whose job never begins.
func waitingServer(internet *network, name string) daemon {
	return internet.machine().run(name, "--job", writeJob(internet.folder, "fedavg", digits, "min_peers = 100"))
}

// refuse checks that a newcomer is turned away for a reason, and keeps nothing.
func refuse(internet *network, reason string, arguments ...string) {
	internet.t.Helper()
	d := internet.machine().run("refused", holding(0, 2, arguments...)...)
	d.Wait().Want(1, reason)
	if files, _ := os.ReadDir(d.State); len(files) > 0 {
		internet.t.Errorf("its state folder holds %v", files)
	}
}

// promote rewrites the class in a client's ticket, and mends the checksum.
func promote(t *testing.T, ticket string) string {
	encoding := base32.StdEncoding.WithPadding(base32.NoPadding)
	raw, err := encoding.DecodeString(strings.ToUpper(strings.TrimPrefix(ticket, admit.TicketPrefix)))
	must(t, err)
	body := bytes.Replace(raw[:len(raw)-crc32.Size], []byte("client"), []byte("server"), 1)
	return admit.TicketPrefix + encoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

func TestBadTicketsAreRefused(t *testing.T) {
	internet, h := newWorld(t)
	server := waitingServer(internet, "server")
	brief := server.Invite("--expires", "10s")
	member := internet.joiners(1, 2, brief)[0]
	server.counts(2)

	refuse(internet, "signature is not valid", "--join", promote(t, brief))
	refuse(internet, `admits to the class "client"`, "--join", brief, "--class", "server")

	other := waitingServer(internet, "other")
	foreign := other.Invite()
	other.Stop().Want(0)
	refuse(internet, "another swarm", "--join", foreign, "--bootstrap", server.Status().Addresses[0])
	server.warns("another swarm")

	ticket, err := admit.ParseTicket(brief)
	must(t, err)
	h.Eventually("the ticket to expire", func() bool { return time.Now().After(ticket.Expires) })
	refuse(internet, "has expired", "--join", brief)
	server.warns("has expired")
	member.Stop().Want(0)
	server.counts(1)
	member.Resume("--join", brief)
	server.counts(2)
}

func TestRevokedPeerIsOutEverywhere(t *testing.T) {
	internet, h := newWorld(t)
	server := waitingServer(internet, "server")
	ticket := server.Invite()
	clients := internet.joiners(3, 4, ticket)
	target, rest := clients[0], []daemon{server, clients[1], clients[2]}
	for _, d := range rest {
		d.counts(4)
	}
	target.Stop().Want(0)
	must(t, os.CopyFS(h.Path("unaware"), os.DirFS(target.State)))
	target.Resume()
	for _, d := range rest {
		d.counts(4)
	}

	revoked := time.Now()
	server.Command("revoke", target.Name).Want(0)
	for _, d := range rest {
		d.counts(3)
	}
	within(t, "out on every member", revoked, 10*time.Second)
	if status := target.Await(admin.Failed); !strings.Contains(status.Error, "revoked") {
		t.Errorf("it failed with %q", status.Error)
	}
	target.Stop().Want(1)

	for _, d := range rest {
		d.Kill()
	}
	member := rest[1]
	member.Resume()
	address := member.Await(admin.Waiting).Addresses[0]
	target.Resume().Wait().Want(1, "revoked")
	target.run("unaware").Await(admin.Failed)
	refuse(internet, "revoked", "--join", ticket, "--bootstrap", address)
	member.counts(1)
}

func TestCopiedStateFolderIsReported(t *testing.T) {
	internet, h := newWorld(t)
	server := waitingServer(internet, "server")
	original := internet.joiners(1, 2, server.Invite())[0]
	server.counts(2)
	original.Stop().Want(0)
	must(t, os.CopyFS(h.Path("copy"), os.DirFS(original.State)))
	original.Resume()
	for _, d := range []daemon{internet.machine().run("copy"), original, server} {
		d.warns("two daemons have one identity")
	}
}
