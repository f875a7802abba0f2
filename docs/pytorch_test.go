//go:build python && unix

package docs_test

import (
	"cmp"
	"os"
	"testing"

	"bbnode/node/nodetest"
)

const network = `
import csv, tomllib, safetensors.torch, torch
from torch import nn
torch.manual_seed(0)
net = nn.Sequential(nn.Linear(64, 48), nn.BatchNorm1d(48), nn.ReLU(), nn.Dropout(0.1), nn.Linear(48, 10))
x = torch.randn(2, 64)
`

// agrees scales the test data as the README says, and compares the network's classes with bbnode's.
const agrees = `
data = tomllib.load(open("job/job.toml", "rb"))["data"]
rows = [[float(row[f"p{i}"]) / data["divide_by"] for i in range(64)] for row in csv.DictReader(open("b-test.csv"))]
got = net(torch.tensor(rows))
want = torch.tensor([[float(v) for v in row[2:]] for row in list(csv.reader(open("predictions.csv")))[1:]])
torch.testing.assert_close(got, want, atol=1e-4, rtol=1e-4)
`

func TestFromPyTorchAndBack(t *testing.T) {
	python := func(h *nodetest.Host, program string) {
		runShell(t, h.Dir, `"$PYTHON" `+h.Write("program.py", network+program), "PYTHON="+cmp.Or(os.Getenv("BBTEST_PYTHON"), "python3"))
	}
	blocks, h := ownBlocks(t, readme), nodetest.NewHost(t)
	if export := ownBlocks(t, "networks.md")[0]; export != blocks[0] {
		t.Errorf("networks.md exports otherwise than the README:\n%s", export)
	}
	python(h, blocks[0])
	python(trainOnThreeMachines(t, h.Read("net.onnx")), blocks[1]+agrees)
}
