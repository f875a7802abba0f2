//go:build netns

package netns

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"bbnode/configs"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/safetensors"
	"bbnode/node/admin"
)

func TestAbsentClientDoesNotHoldARound(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]struct {
		signal syscall.Signal
		health string
		limit  time.Duration
	}{
		"killed":    {syscall.SIGKILL, "lost", time.Second},
		"departing": {syscall.SIGTERM, "left", 2 * time.Second},
		"frozen":    {syscall.SIGSTOP, "lost", 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			internet, h := newWorld(t)
			job := writeJob(h, "fedavg", digits, endless, "local_epochs = 20", "min_peers = 3", "quorum = 2", `round_timeout = "1h"`)
			server := internet.machine().run("server", "--job", job)
			client := internet.joiners(3, 4, server.Invite())[0]
			server.reaches(2)

			struck := time.Now()
			client.Signal(fault.signal)
			h.Eventually("the server to notice", func() bool { return server.peer(client.Name).Health == fault.health })
			within(t, "noticed", struck, fault.limit)
			server.goesOn(2)
			sent := server.peer(client.Name).BytesSent
			server.goesOn(3)
			if more := server.peer(client.Name).BytesSent - sent; more > 0 {
				t.Errorf("the server sent it %d more bytes", more)
			}

			if fault.signal == syscall.SIGSTOP {
				client.Signal(syscall.SIGCONT)
			} else {
				client.Wait()
				client = internet.machine().run(client.Name)
			}
			server.counts(4)
			server.goesOn(4)
			contributesSoon(t, server, client)
		})
	}
}

// contributesSoon checks that a client trained in one of the two rounds that ended after its return.
func contributesSoon(t *testing.T, server, client daemon) {
	var round, returned int64
	id := client.Status().PeerID
	for _, event := range server.events("round", "joined") {
		if event.Kind == "round" {
			round = event.Round
		} else if event.Peer == id {
			returned = round
		}
	}
	if !slices.ContainsFunc(client.history(), func(r admin.Round) bool { return r.Round > returned && r.Round <= returned+2 }) {
		t.Errorf("it returned after round %d, and its rounds are %+v", returned, client.history())
	}
}

func TestTerminatedNodeDoesNotWaitForAPeerThatIsCutOff(t *testing.T) {
	internet, h := newWorld(t)
	m := internet.machine()
	execute(t, "", m.inside("sh", "-c", "echo 4096 16384 16384 > /proc/sys/net/ipv4/tcp_wmem")...) // so that writes block
	server := m.run("server", "--job", writeJob(h, "fedavg", writeNetwork(h, 20*megabyte), endless, "min_peers = 1"))
	client := internet.joiners(1, 100, server.Invite())[0]
	server.reaches(1)
	client.throttle(megabit)
	server.Until("a model on its way", func(s admin.Status) bool { return len(s.Tasks) > 0 && strings.HasPrefix(s.Tasks[0].Name, "sending") })
	client.shun(server.machine)
	signalled := time.Now()
	server.Signal(syscall.SIGTERM)
	server.Wait().Want(0)
	within(t, "exited", signalled, 5*time.Second)
}

func TestBusyClientIsNotTakenForDead(t *testing.T) {
	internet, h := newWorld(t)
	job := writeJob(h, "fedavg", writeNetwork(h, 2*megabyte), "local_epochs = 1000000", "min_peers = 1")
	server := internet.machine().run("server", "--job", job)
	client := internet.machine().run("client", "--join", server.Invite(), "--data", configs.Train)
	client.Until("the model", func(s admin.Status) bool { return s.Wire.FillsReceived > 0 })
	select {
	case <-client.Exited():
	case <-time.After(form(15*time.Second, 3*time.Minute)): // what is tested is that nothing happens
	}
	if s := client.Status(); s.State != admin.Running || s.Round > 0 {
		t.Errorf("the client is not training its first round: %+v", s)
	}
	server.doubtsNobody()
	client.doubtsNobody()
}

func TestSplitSwarmHeals(t *testing.T) {
	internet, h := newWorld(t)
	const skewed = "--split=labels:3"
	writeGossip := func(rounds string) string {
		return writeJob(h, "gossip", digits, rounds, "local_epochs = 10", "min_peers = 4")
	}
	founder := internet.machine().run("founder", holding(0, 4, skewed, "--job", writeGossip(endless))...)
	all := append(internet.joiners(3, 4, founder.Invite(), skewed), founder)
	founder.reaches(3)

	heal := split([]*machine{all[0].machine, all[1].machine}, []*machine{all[2].machine, all[3].machine})
	lasted := time.After(form(0, time.Minute))
	for _, d := range all {
		d.counts(2)
		d.goesOn(10)
	}
	<-lasted
	apart := distance(all[0], founder)
	heal()
	var round int64
	for _, d := range all {
		d.counts(4)
		round = max(round, d.goesOn(5).Round)
	}
	founder.Command("update", writeGossip(fmt.Sprint("rounds = ", round+50))).Want(0)
	for _, d := range all {
		d.Until("the end", func(s admin.Status) bool { return s.Generation == 2 && s.State == admin.Done })
	}
	after := distance(all[0], founder)
	if t.Logf("distance between the sides' models: %.2g when split, %.2g at the end", apart, after); after > apart/10 {
		t.Error("the models have not converged")
	}
}

// distance is the Euclidean one between two nodes' models.
func distance(a, b daemon) float64 {
	var weights [2][]float64
	for i, d := range []daemon{a, b} {
		d.Command("export", "--out", "model.safetensors").Want(0)
		params, err := safetensors.Read(d.host().Read("model.safetensors"))
		must(d.t, err)
		for _, p := range params {
			weights[i] = append(weights[i], tensor.As[float64](p.Tensor)...)
		}
	}
	sum := 0.0
	for i, w := range weights[0] {
		sum += (w - weights[1][i]) * (w - weights[1][i])
	}
	return math.Sqrt(sum)
}

func TestMembersThatLoseEachOtherUseAThird(t *testing.T) {
	internet, h := newWorld(t)
	server := internet.machine().run("server", "--job", writeJob(h, "fedavg", digits, "min_peers = 3"))
	clients := internet.joiners(2, 3, server.Invite())
	a, b := clients[0], clients[1]
	a.Until("a link", func(admin.Status) bool { return a.peer(b.Name).Path == "direct" })
	split([]*machine{a.machine}, []*machine{b.machine})
	a.Until("a detour", func(admin.Status) bool { return a.peer(b.Name).Path == "relayed" })
	server.doubtsNobody()
}

// slowPair is a FedAvg server, and a client behind 10 Mbit/s, 100 ms each way and 1% loss.
func slowPair(t *testing.T, size int, params ...string) (server, client daemon) {
	internet, h := newWorld(t)
	server = internet.machine().run("server", "--job", writeJob(h, "fedavg", writeNetwork(h, size), append(params, "min_peers = 1")...))
	far := internet.machine()
	far.slowDown(10*megabit, 100*time.Millisecond, 1)
	return server, far.run("client", holding(0, 100, "--join", server.Invite())...)
}

func TestModelCrossesASlowLink(t *testing.T) {
	server, client := slowPair(t, form(3, 20)*megabyte, "rounds = 1")
	finishAlike(server, client)
	server.doubtsNobody()
	client.doubtsNobody()
	if seconds := server.peer("client").RoundTrip; seconds < 0.2 {
		t.Errorf("a round trip of %v s: the link was not slow", seconds)
	}
}

func TestImpossibleDeadlineIsReported(t *testing.T) {
	server, _ := slowPair(t, 2*megabyte, `round_timeout = "1s"`)
	status := server.Until("the timeout as the cause", func(s admin.Status) bool {
		return strings.Contains(s.WaitingFor, "no answer from client within the timeout of 1s")
	})
	if status.Round != 0 {
		t.Errorf("%d rounds counted", status.Round)
	}
}
