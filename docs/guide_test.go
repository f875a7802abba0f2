//go:build unix

package docs_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func wantTexts(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("%q is not in:\n%s", text, out)
		}
	}
}

func TestPagesThatNeedNoDaemon(t *testing.T) {
	const files = "ln -s . configs; cp digits.onnx net.onnx; cp digits-train.csv a.csv; cp digits-test.csv b.csv\n"
	for _, c := range []struct {
		page   string
		blocks int
		want   []string
	}{
		{"data.md", 1, []string{"Wrote job.toml", "359 examples"}},
		{"programs.md", 1, []string{"Running fedavg on 5 nodes", "federated_accuracy"}},
		{"jobs.md", 3, []string{"1438 examples", "rounds=5", "codec.int8", "Running fedavg on 9 nodes"}},
	} {
		t.Run(c.page, func(t *testing.T) {
			script := files + strings.Join(shellBlocks(t, c.page, c.blocks), "")
			wantTexts(t, runShell(t, nodetest.NewHost(t).Dir, script), c.want...)
		})
	}
}

// machine has the README's files for one site: every third of the digits, with a label column of
// another name, and the columns in an order of its own.
func machine(t *testing.T, site int, dataFile string) *nodetest.Host {
	t.Helper()
	h := nodetest.NewHost(t)
	for source, target := range map[string]string{configs.Train: dataFile, configs.Test: "b-test.csv"} {
		var table strings.Builder
		for i, line := range strings.Fields(strings.Replace(string(h.Read(source)), "label", "diagnosis", 1)) {
			if cells := strings.Split(line, ","); i == 0 || i%3 == site {
				table.WriteString(strings.Join(slices.Concat(cells[site:], cells[:site]), ",") + "\n")
			}
		}
		h.Write(target, table.String())
	}
	return h
}

// startDaemon starts a line `bbnode run ...` on loopback, in place of the terminal that it would occupy.
func startDaemon(h *nodetest.Host, name, line string) *nodetest.Node {
	h.T.Helper()
	arguments, ok := strings.CutPrefix(line, "bbnode run ")
	if !ok {
		h.T.Fatalf("%q starts no daemon", line)
	}
	return h.Node(name, strings.Fields(arguments)...)
}

func TestReadmeTrainsOnThreeMachines(t *testing.T) {
	blocks := shellBlocks(t, "../README.md", 4)
	first := strings.SplitN(blocks[1], "\n", 4)
	a := machine(t, 0, "a.csv")
	runShell(t, a.Dir, "cp digits.onnx net.onnx\n"+first[0])
	a.Write("job.toml", strings.Replace(string(a.Read("job.toml")), "# min_peers = 2", "min_peers = 3", 1))
	wantTexts(t, runShell(t, a.Dir, first[1]), "Running gossip on 4 nodes")
	founder := startDaemon(a, "a", first[2])
	founder.Await(admin.Waiting)
	ticket := strings.TrimSpace(runShell(t, a.Dir, "exec 2>/dev/null\n"+first[3], "BBNODE_STATE="+founder.State))

	join, rest, _ := strings.Cut(strings.Replace(blocks[2], "TICKET", ticket, 1), "\n")
	b := machine(t, 1, "b.csv")
	member := startDaemon(b, "b", join)
	startDaemon(machine(t, 2, "b.csv"), "c", join)
	member.Await(admin.Done)
	wantTexts(t, runShell(t, b.Dir, rest+blocks[3], "BBNODE_STATE="+member.State), "test_accuracy")
	if accuracy := agreement(t, b.Read("predictions.csv"), b.Read("b-test.csv")); accuracy < 0.9 {
		t.Errorf("%.3f of the predictions are right", accuracy)
	}

	var events []admin.Event
	founder.Command("events", "--json").JSON(&events)
	if !slices.ContainsFunc(events, func(e admin.Event) bool { return e.Text == "waiting for 2 more peers" }) {
		t.Errorf("no event says why the founder waited: %v", events)
	}
}

// agreement is the share of the predictions that equal their row's label.
func agreement(t *testing.T, predictions, examples []byte) float64 {
	t.Helper()
	column := func(table []byte, name string) (cells []string) {
		rows, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows[1:] {
			cells = append(cells, row[slices.Index(rows[0], name)])
		}
		return cells
	}
	got, want, right := column(predictions, "prediction"), column(examples, "diagnosis"), 0
	for i := range want {
		if got[i] == want[i] {
			right++
		}
	}
	return float64(right) / float64(len(want))
}
