package p2p

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/libp2p/go-libp2p/core/network"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/peerselect/membership"
)

// crowd starts n nodes, all but the founder at once.
func crowd(t *testing.T, n int) []*node {
	nodes := []*node{found(t, "peer")}
	ticket := nodes[0].invite("peer")
	for i := 1; i < n; i++ {
		nodes = append(nodes, open(t, fmt.Sprint("n", i)))
	}
	var joining sync.WaitGroup
	for _, joiner := range nodes[1:] {
		joining.Go(func() { <-joiner.join(ticket).Ready() })
	}
	joining.Wait()
	converge(nodes...)
	return nodes
}

func TestSwarmFormsAndOutlivesItsFounder(t *testing.T) {
	nodes := crowd(t, 8)
	nodes[0].kill()
	converge(nodes[1:]...)
	nodes[1].SetProgress(3, stateDone)
	for _, n := range nodes[2:] {
		n.until("the news", func() bool { return n.peer(nodes[1]).Round == 3 })
	}
}

func TestLastOfManyChangesReachesMembersWithoutALink(t *testing.T) {
	t.Parallel()
	const rounds = 20000
	nodes := crowd(t, membership.FullMesh+14)
	author := nodes[7]
	for round := range int64(rounds) {
		author.SetProgress(round+1, "running")
	}
	unlinked := 0
	for _, n := range slices.Concat(nodes[:7], nodes[8:]) {
		n.until("the last round", func() bool { return n.peer(author).Round == rounds })
		if n.peer(author).Path == "" {
			unlinked++
		}
	}
	if unlinked == 0 {
		t.Error("every member has a link to the author")
	}
	founder := nodes[0]
	founder.until("its spare links released", func() bool { return len(founder.net.swarm.Peers()) <= softLinks })
	converge(nodes...)
}

func TestWatchedMemberIsLinked(t *testing.T) {
	t.Parallel()
	nodes := crowd(t, membership.FullMesh+8)
	watcher := nodes[7]
	peers := watcher.Peers()
	far := peers[slices.IndexFunc(peers, func(p Peer) bool { return p.Path == "" })].ID
	watcher.Watch(ir.Peers{far})
	watcher.until("a link", func() bool {
		return slices.ContainsFunc(watcher.Peers(), func(p Peer) bool { return p.ID == far && p.Path == "direct" })
	})
}

func TestJoinerWaitsForItsBootstrapPeer(t *testing.T) {
	founder := found(t, "peer")
	ticket, address := founder.invite("peer"), founder.address()
	must(t, founder.Close())
	joiner := open(t, "joiner")
	var joining sync.WaitGroup
	joining.Go(func() { joiner.join(ticket) })
	joiner.warns(KindNoRoute, "connection refused")
	founder = founder.restart(listening(address))
	joining.Wait()
	converge(founder, joiner)
	if warnings := joiner.Warnings(); len(warnings) > 0 {
		t.Errorf("warnings remain: %v", warnings)
	}
}

func TestNothingIsSavedBeforeRun(t *testing.T) {
	founder, joiner := found(t, "server"), open(t, "joiner")
	job, err := joiner.Join(joiner.context(), founder.invite("client"))
	must(t, err)
	if string(job.Data) != "the job" || job.Generation != 1 || job.Digest != "digest" || joiner.Class() != "client" {
		t.Errorf("got %+v as %s", job, joiner.Class())
	}
	if founder.Settled() || len(founder.View()) > 0 {
		t.Error("a joiner should be waited for, and not be in the view")
	}
	must(t, joiner.Close())
	if joiner.saved != nil {
		t.Error("state was saved")
	}
	founder.until("that it need not wait", founder.Settled)
}

func TestLeavingDiffersFromFailing(t *testing.T) {
	founder, a, b, _ := trio(t)
	must(t, a.Close())
	founder.until("a leave", func() bool { return founder.peer(a).Health == "left" })
	b.kill()
	founder.until("b lost", func() bool { return founder.peer(b).Health == "lost" })
	if founder.Settled() {
		t.Error("settled, although b was not done and has only just gone silent")
	}
	b = b.restart()
	b.SetProgress(9, stateDone)
	converge(founder, b)
	founder.until("all settled", founder.Settled)
	want := []role.Member{{ID: b.ID(), Name: "b", Class: "peer", Incarnation: 2, Round: 9, Done: true}}
	if got := founder.View(); !slices.Equal(got, want) {
		t.Errorf("view %v, want %v", got, want)
	}
}

func TestResumedNodeHasItsViewWhenReady(t *testing.T) {
	founder, a, b, _ := trio(t)
	must(t, a.Close())
	must(t, founder.Close())
	a = a.restart()
	<-a.Ready()
	if view := a.View(); len(view) != 1 || view[0].ID != b.ID() {
		t.Errorf("the first view is %v, want b", view)
	}
	must(t, b.Close())
	a.warns(KindNoRoute, "nobody is left")
}

func TestUpdateReachesMembersThatWereOffline(t *testing.T) {
	founder, a, b, _ := trio(t)
	must(t, b.Close())
	founder.publish("more rounds")
	founder.sees()
	founder.warns(KindOtherJob, "still runs generation 1")
	converge(founder, a.run(<-a.Updates()))
	must(t, founder.Close())
	b = b.restart()
	converge(a, b.run(<-b.Updates()))
	if string(b.job.Data) != "more rounds" || b.job.Generation != 2 {
		t.Errorf("b runs %+v", b.job)
	}
	_, err := a.Sign("digest", nil)
	wantError(t, err, "only the node that founded")
}

func TestOtherEdgesAreRefusedOnBothSides(t *testing.T) {
	founder, odd := found(t, "peer"), open(t, "odd")
	odd.edgeHash[0] = 1
	odd.join(founder.invite("peer"))
	for _, n := range []*node{founder, odd} {
		n.warns(KindOtherJob, "other wire edges")
		n.sees()
	}
}

func TestRelayIsAMemberButNotInTheView(t *testing.T) {
	relay := found(t, RelayClass)
	ticket := relay.invite("peer")
	a, b := open(t, "a").join(ticket), open(t, "b").join(ticket)
	converge(a, b)
	b.SetProgress(1, stateDone)
	a.until("all settled", a.Settled)
	if a.Members() != 3 {
		t.Errorf("%d members, want 3", a.Members())
	}
}

func TestFirstMessageOfAJoinerFindsItsClass(t *testing.T) {
	founder, joiner := found(t, "server"), open(t, "joiner")
	founder.Host().SetStreamHandler("/test", func(stream network.Stream) {
		class, _ := founder.ClassOf(t.Context(), stream.Conn().RemotePeer())
		_, _ = io.WriteString(stream, class)
		stream.Close()
	})
	job, err := joiner.Join(joiner.context(), founder.invite("client"))
	must(t, err)
	stream, err := joiner.Host().NewStream(joiner.context(), founder.key.ID(), "/test")
	must(t, err)
	must(t, stream.CloseWrite())
	joiner.run(job)
	if class, err := io.ReadAll(stream); string(class) != "client" {
		t.Errorf("got the class %q, %v", class, err)
	}
}

func TestTCPIsPreferredAndQUICIsTheFallback(t *testing.T) {
	const quic = "/ip4/127.0.0.1/udp/0/quic-v1"
	for want, listen := range map[string][]string{"tcp": {quic, loopback}, "quic-v1": {quic}} {
		t.Run(want, func(t *testing.T) {
			founder := found(t, "peer", listening(listen...))
			joiner := open(t, "joiner", listening(quic)).join(founder.invite("peer"))
			converge(founder, joiner)
			if got := joiner.net.swarm.Conns()[0].ConnState().Transport; got != want {
				t.Errorf("connected by %s", got)
			}
		})
	}
}

func TestBadConfigIsExplained(t *testing.T) {
	tcp := open(t, "tcp").address()
	udp := open(t, "udp", listening("/ip4/127.0.0.1/udp/0/quic-v1")).address()
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{Listen: []string{loopback, tcp}}, "address already in use"},
		{Config{Listen: []string{udp}}, "address already in use"},
		{Config{Listen: []string{"127.0.0.1:80"}}, "--listen"},
		{Config{Listen: []string{loopback}, Announce: []string{"/ip4/0.0.0.0/tcp/1"}}, "cannot be dialled"},
		{Config{Listen: []string{loopback}, Bootstrap: []string{tcp}}, "/p2p/PEER"},
		{Config{Listen: []string{loopback}, Name: "\x1b[2J"}, "--name"},
	} {
		c.config.Identity = NewIdentity()
		_, err := Open(c.config)
		wantError(t, err, c.want)
	}
}

func TestLoopbackOnlyIsPointedOut(t *testing.T) {
	founder := found(t, "peer")
	founder.warns(KindLoopback, "other machines cannot join")
	if _, warning, err := founder.Invite("peer", 0); warning == "" || err != nil {
		t.Errorf("got the warning %q, %v", warning, err)
	}
}

func TestDamagedStateIsRefused(t *testing.T) {
	founder := found(t, "peer")
	must(t, founder.Close())
	founder.job.Data = []byte("another job")
	_, _, err := founder.copy()
	wantError(t, err, "saved job is damaged")
	founder.saved = founder.saved[:len(founder.saved)/2]
	_, _, err = founder.copy()
	wantError(t, err, "saved membership is damaged")
}
