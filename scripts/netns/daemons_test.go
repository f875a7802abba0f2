//go:build netns

package netns

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/configs"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

func full() bool { return os.Getenv("BBTEST_FULL") == "1" }

// form picks the value for the short or the full form of a scenario.
func form[T any](short, long T) T {
	if full() {
		return long
	}
	return short
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// newWorld gives a scenario its internet, and the working folder that all its machines share.
func newWorld(t *testing.T) (*network, *nodetest.Host) {
	t.Parallel()
	h := nodetest.NewHost(t)
	h.Patience = form(3*time.Minute, 15*time.Minute)
	return newNetwork(t, h), h
}

// host runs commands on m. Its daemons listen where the product does by default.
func (m *machine) host() *nodetest.Host {
	h := *m.network.folder
	h.Prefix, h.Listen = m.inside(), ""
	return &h
}

// daemon is a node on a machine.
type daemon struct {
	*nodetest.Node
	*machine
}

func (m *machine) run(name string, arguments ...string) daemon {
	return daemon{m.host().Node(name, arguments...), m}
}

// holding gives the flags for part i of n of the built-in data, and more.
func holding(i, n int, more ...string) []string {
	return append([]string{"--data", configs.Train, "--shard", fmt.Sprintf("%d/%d", i, n), "--threads", "1"}, more...)
}

// joiners starts n nodes with a ticket, each on a new machine, with the parts 1 to n of the data.
func (n *network) joiners(count, parts int, ticket string, more ...string) (joined []daemon) {
	machines := make([]*machine, count)
	for i := range machines {
		machines[i] = n.machine()
	}
	for i, m := range machines {
		joined = append(joined, m.run(fmt.Sprint("n", i+1), holding(i+1, parts, append([]string{"--join", ticket}, more...)...)...))
	}
	return joined
}

// endless is more rounds than any scenario has time for.
const endless = "rounds = 100000000"

// writeJob writes a job for a network, with lines for its [params].
func writeJob(h *nodetest.Host, program, network string, params ...string) string {
	return h.Write("job.toml", fmt.Sprintf("program = %q\n[params]\n%s\n[model]\nfile = %q\nlearning_rate = 0.05\n[data]\ndivide_by = 16\nlabel = \"label\"\n",
		program, strings.Join(params, "\n"), network))
}

// digits is the built-in network.
const digits = "digits.onnx"

// writeNetwork writes a network for the built-in data with at least so many bytes of parameters.
func writeNetwork(h *nodetest.Host, size int) string {
	const inputs, outputs = 64, 10
	hidden, random := size/4/(inputs+outputs)+1, rand.New(rand.NewPCG(1, 1))
	weights := func(name string, rows, columns int) ir.Initializer {
		values := make([]float32, rows*columns)
		for i := range values {
			values[i] = (random.Float32() - 0.5) / 1000
		}
		return ir.Initializer{Name: name, Tensor: tensor.Of(values, rows, columns)}
	}
	batch := func(name string, width int) []ir.ValueInfo {
		return []ir.ValueInfo{{Name: name, Type: ir.TensorType(tensor.DTypeOf[float32](), append([]ir.Dim{ir.Symbol("n")}, ir.Dims(width)...))}}
	}
	data, err := ir.Encode(&ir.Model{Opsets: map[string]int{"": ir.Opset}, Graph: &ir.Graph{
		Name: "wide", Inputs: batch("x", inputs), Outputs: batch("y", outputs),
		Initializers: []ir.Initializer{weights("first.weight", inputs, hidden), weights("second.weight", hidden, outputs)},
		Nodes: []*ir.Node{
			{Op: "MatMul", Inputs: []string{"x", "first.weight"}, Outputs: []string{"h"}},
			{Op: "MatMul", Inputs: []string{"h", "second.weight"}, Outputs: []string{"y"}},
		},
	}})
	must(h.T, err)
	must(h.T, os.WriteFile(h.Path("wide.onnx"), data, 0o600))
	return "wide.onnx"
}

func (d daemon) counts(members int) {
	d.t.Helper()
	d.Until(fmt.Sprint(members, " members"), func(s admin.Status) bool { return s.Members == members })
}

func (d daemon) reaches(round int64) admin.Status {
	d.t.Helper()
	return d.Until(fmt.Sprint("round ", round), func(s admin.Status) bool { return s.Round >= round })
}

// goesOn waits for so many more rounds.
func (d daemon) goesOn(rounds int64) admin.Status {
	d.t.Helper()
	return d.reaches(d.reaches(0).Round + rounds)
}

func (d daemon) warns(text string) {
	d.t.Helper()
	d.Until("a warning with "+text, func(s admin.Status) bool { return strings.Contains(strings.Join(s.Warnings, "\n"), text) })
}

// peer is what d knows of the member with a name.
func (d daemon) peer(name string) admin.Peer {
	d.t.Helper()
	peers, err := d.Client.Peers(d.t.Context())
	must(d.t, err)
	if i := slices.IndexFunc(peers, func(p admin.Peer) bool { return p.Name == name }); i >= 0 {
		return peers[i]
	}
	return admin.Peer{}
}

func (d daemon) events(kinds ...string) (events []admin.Event) {
	d.t.Helper()
	must(d.t, d.Client.Events(d.t.Context(), false, func(e admin.Event) error {
		if slices.Contains(kinds, e.Kind) {
			events = append(events, e)
		}
		return nil
	}))
	return events
}

func (d daemon) history() []admin.Round {
	d.t.Helper()
	rounds, err := d.Client.History(d.t.Context())
	must(d.t, err)
	return rounds
}

// doubtsNobody fails the test if d has ever suspected a member.
func (d daemon) doubtsNobody() {
	if d.t.Helper(); len(d.events("suspected", "lost")) > 0 {
		d.t.Errorf("%s doubted a member: %+v", d.Name, d.events("suspected", "lost"))
	}
}

func finish(daemons ...daemon) {
	for _, d := range daemons {
		d.t.Helper()
		d.Await(admin.Done)
	}
}

// finishAlike waits until all are done, and checks that they hold one model.
func finishAlike(first daemon, others ...daemon) {
	first.t.Helper()
	finish(first)
	finish(others...)
	for _, d := range others {
		if got, want := d.Status().ModelSHA256, first.Status().ModelSHA256; got != want || got == "" {
			d.t.Errorf("%s has the model %q, and %s has %q", d.Name, got, first.Name, want)
		}
	}
}

// within checks a time that the product promises. The short forms share the machine, and only log it.
func within(t *testing.T, what string, since time.Time, limit time.Duration) {
	t.Helper()
	took := time.Since(since).Round(time.Millisecond)
	if t.Logf("%s after %v", what, took); full() && took > limit {
		t.Errorf("the limit is %v", limit)
	}
}
