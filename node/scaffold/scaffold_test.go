package scaffold_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bbnode/engine/ops/data"
	"bbnode/engine/ops/model"
	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/job"
	"bbnode/node/scaffold"
)

func ExamplePrograms() {
	fmt.Println(slices.Sorted(slices.Values(scaffold.Programs())))
	// Output: [fedavg gossip hierarchical solo]
}

// site writes a linear network and a table to a new folder.
func site(t *testing.T, inputs, outputs int, table string) scaffold.Options {
	t.Helper()
	network, err := ir.Encode(linear(inputs, outputs))
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	o := scaffold.Options{Program: "gossip", Network: filepath.Join(folder, "net.onnx"), Data: filepath.Join(folder, "a.csv"), Out: filepath.Join(folder, "job.toml")}
	if os.WriteFile(o.Network, network, 0o600) != nil || os.WriteFile(o.Data, []byte(table), 0o600) != nil {
		t.Fatal("cannot write the site's files")
	}
	return o
}

func linear(inputs, outputs int) *ir.Model {
	return &ir.Model{Opsets: map[string]int{"": ir.Opset}, Graph: &ir.Graph{
		Name:         "linear",
		Inputs:       []ir.ValueInfo{{Name: "x", Type: ir.TensorType(tensor.F32, ir.Dims(-1, inputs))}},
		Outputs:      []ir.ValueInfo{{Name: "y", Type: ir.TensorType(tensor.F32, ir.Dims(-1, outputs))}},
		Initializers: []ir.Initializer{{Name: "weight", Tensor: tensor.New(tensor.F32, inputs, outputs)}},
		Nodes:        []*ir.Node{{Op: "MatMul", Version: ir.Opset, Inputs: []string{"x", "weight"}, Outputs: []string{"y"}}},
	}}
}

// written writes a job, and reads its settings back.
func written(t *testing.T, o scaffold.Options) (*model.Settings, *data.Settings) {
	t.Helper()
	report, err := scaffold.Write(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Model) == 0 {
		t.Error("the report does not say what will be trained")
	}
	j, err := job.Load(o.Out, job.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return j.Slot("model").Settings.(*model.Settings), j.Slot("data").Settings.(*data.Settings)
}

func TestEveryProgramGetsAJobWithoutData(t *testing.T) {
	for _, program := range scaffold.Programs() {
		o := site(t, 2, 3, "")
		o.Program, o.Data = program, ""
		if m, _ := written(t, o); m.Loss != "cross_entropy" {
			t.Errorf("%s: the loss is %q", program, m.Loss)
		}
	}
}

func TestWhatIsTakenFromTheData(t *testing.T) {
	for _, c := range []struct {
		inputs, outputs int
		table, want     string
	}{
		{3, 2, "id,age,site,Class\n1,30,north,yes\n2,50,South,no\n3,,north,no\n",
			"cross_entropy 1 class [age site] [no yes] map[site:[north South]] map[age:40] map[age:10] mean"},
		{2, 3, "p1,p0,label\n0,16,2\n3,4,0\n", "cross_entropy 16 label [] [] map[] <nil> <nil> error"},
		{2, 2, "p0,p1,label\n0,200,2\n3,4,1\n5,6,\n", "cross_entropy 255 label [] [1 2] map[] <nil> <nil> drop"},
		{2, 1, "x1,x2,label\n0.5,-1,1\n1,2,0\n", "binary_cross_entropy 1 label [] [] map[] <nil> <nil> error"},
		{2, 1, "x1,x2,label\n100,-1,1.5\n300,-1,2\n200,-1,3\n", "mse 1 label [] [] map[] [200 -1] [81.65 1] error"},
	} {
		m, d := written(t, site(t, c.inputs, c.outputs, c.table))
		got := fmt.Sprintln(m.Loss, d.DivideBy, d.Label, d.Features, d.Classes, d.Categories, d.Mean, d.Deviation, d.Missing)
		if strings.TrimSpace(got) != c.want {
			t.Errorf("%q:\ngot  %swant %s", c.table, got, c.want)
		}
	}
}

func TestFewRowsGetMoreEpochs(t *testing.T) {
	for rows, want := range map[int]string{2: "\nlocal_epochs = 10 ", 512: "\nlocal_epochs = 4 ", 2048: "\n# local_epochs = 1 "} {
		o := site(t, 1, 2, "x0,label\n"+strings.Repeat("1,0\n0,1\n", rows/2))
		written(t, o)
		if text, _ := os.ReadFile(o.Out); !strings.Contains(string(text), want) {
			t.Errorf("the job for %d rows lacks %q:\n%s", rows, want, text)
		}
	}
}

func TestTheLabelsOfARegressionAreScaled(t *testing.T) {
	const table = "x0,label\n1,100000\n2,200000\n3,300000\n"
	for want, change := range map[string]func(*ir.Graph){
		"[200000] [81650]": func(*ir.Graph) {},
		"[] [300000]": func(g *ir.Graph) {
			g.Nodes[0].Outputs = []string{"z"}
			g.Nodes = append(g.Nodes, &ir.Node{Op: "Relu", Inputs: []string{"z"}, Outputs: []string{"y"}})
		},
		"[] []": func(g *ir.Graph) { g.Initializers[0].Tensor = tensor.Of([]float32{3e5}, 1, 1) }, // trained already
	} {
		o, m := site(t, 1, 1, table), linear(1, 1)
		change(m.Graph)
		if network, err := ir.Encode(m); err != nil || os.WriteFile(o.Network, network, 0o600) != nil {
			t.Fatal("cannot write the network")
		}
		if s, _ := written(t, o); fmt.Sprint(s.LabelMean, s.LabelDeviation) != want {
			t.Errorf("got the mean %v and the deviation %v, want %s", s.LabelMean, s.LabelDeviation, want)
		}
	}
}

func TestMinPeers(t *testing.T) {
	o := site(t, 1, 2, "x0,label\n1,0\n")
	o.MinPeers = 3
	written(t, o)
	if text, _ := os.ReadFile(o.Out); !strings.Contains(string(text), "\nmin_peers = 3 ") {
		t.Errorf("the job does not wait for 3 nodes:\n%s", text)
	}
}

func TestTextFromFilesStaysText(t *testing.T) {
	const column, class = "a.b'\n[model]\x1b\x7f", `x"]#\`
	_, d := written(t, site(t, 1, 2, "\""+column+"\",label\n1,\"x\"\"]#\\\"\n2,y\n"))
	if !slices.Equal(d.Features, []string{column}) || !slices.Equal(d.Classes, []string{class, "y"}) {
		t.Errorf("got the features %q and the classes %q", d.Features, d.Classes)
	}
}

func TestARefusalLeavesNoFile(t *testing.T) {
	for table, want := range map[string]string{
		"a,b,label\n1,2,x\n3,4,y\n":               "--classes",
		"a,b,c,label\n1,2,3,0\n":                  "--features",
		"a,b,label\n1,2,w\n3,4,x\n5,6,y\n7,8,z\n": "an output for each class",
		"a,b,outcome\n1,2,0\n":                    "--label",
		"a,b,label\n1,2,0\n1,2kg,0\n":             `row 3, column "b": "2kg" is not a number`,
	} {
		o := site(t, 2, 3, table)
		if _, err := scaffold.Write(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
		if left, _ := filepath.Glob(o.Out + "*"); len(left) > 0 {
			t.Errorf("%q was left behind", left)
		}
	}
}

func TestAJobIsReplacedOnlyOnRequest(t *testing.T) {
	o := site(t, 2, 2, "x0,x1,label\n1,2,0\n")
	if err := os.WriteFile(o.Out, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := scaffold.Write(t.Context(), o)
	if text, _ := os.ReadFile(o.Out); err == nil || string(text) != "mine" {
		t.Fatalf("got the error %v, and the file holds %q", err, text)
	}
	o.Replace = true
	written(t, o)
}
