//go:build browser

package dashboard_test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
	"bbnode/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func (b *tab) hasNoForeignMarkup() {
	b.t.Helper()
	b.until(`all("img").length === 1 && document.title !== "owned"`) // the one is the logo
}

func openDashboard(t *testing.T, h *nodetest.Host, n *nodetest.Node) (*nodetest.Process, *tab) {
	t.Helper()
	command := h.Start("dashboard", "--state", n.State)
	h.Eventually("the address", func() bool { return strings.HasSuffix(command.Stdout(), "\n") })
	return command, openTab(t, strings.TrimSpace(command.Stdout()))
}

func TestBrowserFollowsARealSwarm(t *testing.T) {
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", "fedavg.toml", "--test", configs.Test)
	ticket := server.Invite()
	command, b := openDashboard(t, h, server)
	b.shows("#cause", "waiting for 2 more clients")
	b.shows("#notices", "only loopback addresses")
	b.photograph("waiting")

	h.Node("north", "--join", ticket, "--data", configs.Train, "--shard", "0/2")
	h.Start("run", "--state", "odd", "--name", markup, "--listen", nodetest.Loopback, "--join", ticket, "--data", configs.Train, "--shard", "1/2")
	status := server.Await(admin.Done)
	b.shows("#state", "done")
	b.shows("#figures", fmt.Sprintf("%d of %[1]d", status.Round))
	b.shows("#figures", fmt.Sprintf("%.4g%%", 100*status.Metrics["test_accuracy"]))
	curves := fmt.Sprintf(`all(".chart:not(:last-child) .curve").map((c) => c.points.length).join() === "%d,%[1]d,%[1]d"`, status.Round)
	b.until("%s", curves)
	b.until(`all("#members tr").length === 3 && all("#links .link").length === 2`)
	b.shows("#members", markup)
	b.shows("#events", markup)
	b.shows("#program", "Aggregate")
	b.hasNoForeignMarkup()
	b.photograph("done")

	server.Stop().Want(0)
	b.shows("#trouble", "The daemon does not answer")
	server.Resume()
	b.until(`all("#trouble")[0].hidden && !text("#events").includes("waiting") && %s`, curves)

	command.Signal(os.Interrupt)
	command.Wait().Want(0)
	b.shows("#trouble", "The dashboard does not answer")
}

func TestBrowserShowsExchangesThatPassItsNodeBy(t *testing.T) {
	h := nodetest.NewHost(t)
	server := h.Node("server", "--job", "fedavg.toml")
	var clients []*nodetest.Node
	for _, name := range []string{"north", "south"} {
		clients = append(clients, h.Node(name, "--join", server.Invite(), "--data", configs.Train))
	}
	clients[0].Await(admin.Done)
	_, b := openDashboard(t, h, clients[0])
	b.until(`all(".link title").map((title) => title.textContent).sort().join() === "north and server,server and south"`)
}

func TestBrowserWithoutTheTokenSeesNothing(t *testing.T) {
	d := serve(t, scripted{})
	address, _, _ := strings.Cut(d.url, "#")
	b := openTab(t, address)
	b.shows("#trouble", "Open the whole address")
	if asked := d.requests(); asked != nil {
		t.Errorf("the daemon was asked %q", asked)
	}
}

func example(t *testing.T, name string) scripted {
	t.Helper()
	j, err := job.LoadFS(configs.Files, name+".toml", job.Options{})
	must(t, err)
	return scripted{program: j.Compiled, status: admin.Status{
		PeerID: "north", Name: "north", Class: j.Classes()[0], Program: name, JobDigest: j.Digest.String(), State: admin.Running, Members: 1,
		Warnings: []string{}, Metrics: map[string]float64{},
	}}
}

func (d *daemon) change(change func(*scripted)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.node)
}

func TestBrowserDrawsEachStockProgram(t *testing.T) {
	d := serve(t, example(t, "solo"))
	b := openTab(t, d.url)
	for _, name := range []string{"solo", "gossip", "fedavg", "hierarchical", "split", "search"} {
		node := example(t, name)
		d.change(func(s *scripted) { *s = node })
		b.shows("#identity", name)
		data := slices.DeleteFunc(slices.Clone(node.program.Edges), func(e ir.Edge) bool { return !e.Data })
		b.until(`all(".lane").length === %d && all(".step").length > 0`, len(node.program.Partitions))
		b.until(`all(".arrow span[title]").length === %d && all(".arrow span.data").length === %d`, len(node.program.Edges), len(data))
		b.until(`all(".sideways").every((box) => box.scrollWidth <= box.clientWidth)`)
		b.photograph(name)
	}
	b.shows("#program", "On the input remove")
}

func (s *scripted) finishRounds(upTo int64) {
	for s.status.Round < upTo {
		s.status.Round++
		x := float64(s.status.Round)
		s.status.Metrics = map[string]float64{"train_loss": 2/(1+x/300) + 0.05*math.Sin(x*x), "test_accuracy": x / (x + 400)}
		s.history = append(s.history, admin.Round{Round: s.status.Round, Metrics: s.status.Metrics})
	}
}

func TestBrowserKeepsUpWithALargeSwarm(t *testing.T) {
	node := example(t, "hierarchical")
	node.status.Members, node.status.Rounds, node.status.Warnings, node.status.WaitingFor = 100, 6000, []string{markup}, markup
	node.finishRounds(5000)
	node.history[2500].Metrics["train_loss"] = 4
	for i := range 99 {
		node.peers = append(node.peers, admin.Peer{
			ID: ir.PeerID(fmt.Sprint(i)), Name: fmt.Sprint("site-", i), Class: []string{"edge", "client"}[min(1, i%10)],
			State: admin.Running, Round: 5000, Health: "alive", Path: []string{"relayed", "direct", ""}[i%3], BytesSent: int64(i) << 20,
			Partners: []ir.PeerID{[]ir.PeerID{node.status.PeerID, ir.PeerID(fmt.Sprint(i - i%10))}[min(1, i%10)]},
		})
	}
	for i := range uint64(1000) {
		node.events = append(node.events, admin.Event{Sequence: i + 1, Text: markup, Value: markup, Metrics: map[string]float64{markup: 1}})
	}
	d := serve(t, node)
	b := openTab(t, d.url)
	b.shows("#figures", "5,000 of 6,000")
	b.until(`all("#members tr").length === 100 && all("#links .dot").length === 100`)
	b.until(`all("#links .link").length === 99 && all("#links .relayed").length === 4`)
	b.until(`all("#events li").length === 200 && all(".curve").every((c) => c.points.length < 500)`)
	b.until(`Math.min(...[...all(".curve")[0].points].map((p) => p.y)) === Math.min(...all(".chart:first-child .grid").map((g) => g.y1.baseVal.value))`) // the spike
	b.hasNoForeignMarkup()
	b.photograph("large")

	d.requests()
	d.change(func(s *scripted) { s.finishRounds(5001) })
	b.shows(".chart h2", "round 5,001")
	for _, asked := range d.requests() {
		if (strings.Contains(asked, "history") || strings.Contains(asked, "events")) && strings.Contains(asked, "from=&") {
			t.Errorf("the page read a whole list again: %s", asked)
		}
	}

	d.change(func(s *scripted) { s.status.Round, s.history = 10, s.history[:10] })
	b.until(`all(".curve")[0].points.length === 10`)

	b.resize(400)
	b.until(`document.documentElement.scrollWidth <= 400`)
	b.photograph("narrow")
}
