//go:build unix

package docs_test

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bbnode/configs"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestPagesThatNeedNoDaemon(t *testing.T) {
	const files = "ln -s . configs; cp digits.onnx net.onnx; cp digits-train.csv a.csv; cp digits-test.csv b.csv\n"
	for _, c := range []struct {
		page string
		want []string
	}{
		{"data.md", []string{"Wrote job.toml", "359 examples"}},
		{"programs.md", []string{"Running fedavg on 5 nodes", "federated_accuracy"}},
		{"jobs.md", []string{"1438 examples", "rounds=5", "codec.int8", "Running fedavg on 9 nodes"}},
	} {
		t.Run(c.page, func(t *testing.T) {
			script := files + strings.Join(ownBlocks(t, c.page), "")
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

// follow types commands at a machine, and gives what they printed. A line `bbnode run ...` starts the
// machine's node on loopback, in place of the terminal that it would occupy; later lines concern that.
func follow(t *testing.T, h *nodetest.Host, name, lines string) (n *nodetest.Node, out string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		line, _, _ = strings.Cut(line, "#")
		if arguments, ok := strings.CutPrefix(line, "bbnode run "); ok {
			n = h.Node(name, strings.Fields(arguments)...)
			n.Until("a job", func(s admin.Status) bool { return s.State != admin.Joining })
		} else {
			out += runShell(t, h.Dir, line, "BBNODE_STATE="+h.Path(name))
		}
	}
	return n, out
}

func digitsNetwork(t *testing.T) []byte {
	t.Helper()
	network, err := configs.Files.ReadFile("digits.onnx")
	must(t, err)
	return network
}

// trainOnThreeMachines follows the README from an exported network on, and gives the second machine.
func trainOnThreeMachines(t *testing.T, network []byte) *nodetest.Host {
	t.Helper()
	blocks := blocksFor(t, "TestReadmeTrainsOnThreeMachines", readme)
	a, b := machine(t, 0, "a.csv"), machine(t, 1, "b.csv")
	a.Write("net.onnx", string(network))
	founder, out := follow(t, a, "a", blocks[0])
	wantTexts(t, out, "Running gossip on 4 nodes")

	join := strings.Replace(blocks[1], "TICKET", regexp.MustCompile(`bb1\w{99,}`).FindString(out), 1)
	member, _ := follow(t, b, "b", join)
	founder.Until("the third machine to be missed", func(s admin.Status) bool { return s.WaitingFor == "waiting for 1 more peer" })
	follow(t, machine(t, 2, "b.csv"), "c", join)
	member.Await(admin.Done)
	follow(t, b, "b", blocks[2])
	if accuracy := agreement(t, b.Read("predictions.csv"), b.Read("b-test.csv")); accuracy < 0.9 {
		t.Errorf("%.3f of the predictions are right", accuracy)
	}
	return b
}

func TestReadmeTrainsOnThreeMachines(t *testing.T) { trainOnThreeMachines(t, digitsNetwork(t)) }

// agreement is the share of the predictions that equal their row's label.
func agreement(t *testing.T, predictions, examples []byte) float64 {
	t.Helper()
	column := func(table []byte, name string) (cells []string) {
		rows, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
		must(t, err)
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
