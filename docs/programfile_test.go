// Package docs_test holds the real binary to what the pages say.
package docs_test

import (
	"os"
	"testing"

	"bbnode/ir/dsl"
	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

var cpu dsl.Backend

// writeJob records a program, and gives the name of a job that runs it.
func writeJob(h *nodetest.Host, tables string, body func(*dsl.Graph)) string {
	h.T.Helper()
	if err := dsl.WriteFile(h.Path("program.onnx"), dsl.Func("main", body)); err != nil {
		h.T.Fatal(err)
	}
	return h.Write("job.toml", "program = \"program.onnx\"\n"+tables)
}

func TestNodeSendsDataOnlyWithConsent(t *testing.T) {
	model, cell := dsl.Model{Name: "model"}, dsl.Cell{Name: "batch"}
	for name, route := range map[string]func(*dsl.Graph, dsl.Value) dsl.Value{
		"directly": func(_ *dsl.Graph, x dsl.Value) dsl.Value { return x },
		"encoded":  dsl.Codec{Name: "codec"}.Encode,
		"held":     func(g *dsl.Graph, x dsl.Value) dsl.Value { cell.Hold(g, x); return cell.Held(g) },
		"applied": func(g *dsl.Graph, x dsl.Value) dsl.Value {
			model.ApplyDelta(g, cpu.Mul(g, model.Params(g), cpu.ReduceMean(g, x)))
			return model.Params(g)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := nodetest.NewHost(t)
			job := writeJob(h, "[model]\nfile = \"digits.onnx\"\n[data]\nlabel = \"label\"\n", func(g *dsl.Graph) {
				server := dsl.PeerSelector{Name: "server", Class: "server"}
				g.Start("server")
				g.On(server.Await(g, g.Start("client"), g.Int(1)), func() {
					model.Params(g)
					x, _ := dsl.DataSource{Name: "data", Input: "model", Target: "model"}.NextBatch(g)
					g.Done(g.Emit("received", g.Send(server.CurrentView(g), route(g, x)).Data[0]))
				})
			})
			server := h.Node("server", "--job", job)
			join := []string{"--join", server.Invite(), "--data", "digits-train.csv"}
			h.Node("client", join...).Wait().Want(1, "--allow-data-export", "programfile_test.go:")
			if state := server.Status().State; state == admin.Done {
				t.Fatal("the server has received data without the client's consent")
			}
			h.Node("client", append(join, "--allow-data-export")...)
			server.Await(admin.Done)
		})
	}
}

func TestEndlessLoopCanBeStopped(t *testing.T) {
	h := nodetest.NewHost(t)
	n := h.Node("spinner", "--threads", "1", "--job", writeJob(h, "", func(g *dsl.Graph) {
		g.On(g.Then(g.Metric("begun", g.Int(1))), func() {
			cpu.Loop(g, dsl.Value{}, nil, func(dsl.Value, []dsl.Value) []dsl.Value { return nil })
			g.Done(g.Clock())
		})
	}))
	n.Until("the loop", func(s admin.Status) bool { return s.Metrics["begun"] == 1 })
	var status admin.Status
	if n.Command("status", "--json").JSON(&status); status.State != admin.Running {
		t.Errorf("the state is %s, want running", status.State)
	}
	n.Stop().Want(0)
}

func TestDamagedProgramFileLeavesNoState(t *testing.T) {
	h := nodetest.NewHost(t)
	job := writeJob(h, "", func(g *dsl.Graph) { g.Done(g.Start("peer")) })
	whole := h.Read("program.onnx")
	h.Write("program.onnx", string(whole[:len(whole)/2]))
	n := h.Node("node", "--job", job)
	n.Wait().Want(1, "job.toml:1", "cut short")
	if _, err := os.Stat(n.State); !os.IsNotExist(err) {
		t.Errorf("the state folder was made: %v", err)
	}
}
