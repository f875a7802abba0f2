package torch

import (
	"math"
	"slices"
	"strings"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// normalizations are the BatchNormalization nodes that have stored running statistics.
func (m *Module) normalizations() []*ir.Node {
	return slices.DeleteFunc(slices.Collect(m.g.AllNodes()), func(n *ir.Node) bool {
		return n.Op != "BatchNormalization" || len(n.Inputs) != 5 || m.stored[n.Inputs[3]] == nil || m.stored[n.Inputs[4]] == nil
	})
}

// markStatistics finds the running statistics, which must belong to nothing else.
func (m *Module) markStatistics() {
	for _, n := range m.normalizations() {
		another := func(r *ir.Node) bool { return r.Op == n.Op && !slices.Equal(r.Inputs[1:], n.Inputs[1:]) }
		for _, name := range n.Inputs[3:] {
			if slices.ContainsFunc(m.readers[name], another) || slices.Contains(n.Inputs[1:3], name) || n.Inputs[3] == n.Inputs[4] {
				m.lose("the exporter merged the running statistic %q with another tensor", name)
			}
			m.Kinds[name] = Statistic
		}
	}
	for _, init := range m.g.Initializers {
		if strings.HasSuffix(init.Name, "running_mean") && m.Kinds[init.Name] != Statistic {
			m.lose("the exporter took apart the normalization that keeps %q", init.Name)
		}
	}
	m.Guessed = slices.DeleteFunc(m.Guessed, func(name string) bool { return m.Kinds[name] == Statistic })
}

// forgetTrace takes the sample batch out of the running statistics of an untrained network: the
// older exporter runs the module on it, which in training mode moves them a step. A network is
// untrained if no normalization has learnt a scale or a bias, and no variance has decayed from 1 by
// more than that step. In a trained one the step is one of many, and cannot be undone.
func (m *Module) forgetTrace() {
	const rounding = 1e-6
	fresh, affine := map[string]float32{}, false
	for _, n := range m.normalizations() {
		scale, bias, variance := m.stored[n.Inputs[1]], m.stored[n.Inputs[2]], m.stored[n.Inputs[4]]
		floor := math.Pow(float64(ir.Attr(n, "momentum", float32(0.9))), float64(len(m.readers[n.Inputs[4]])))
		if len(n.Outputs) == 1 || slices.ContainsFunc(tensor.As[float64](variance), func(v float64) bool { return v < floor-rounding }) {
			return
		}
		if scale != nil && bias != nil {
			if affine = true; !uniform(scale) || kernel.MaxAbs(tensor.As[float32](bias)) != 0 {
				return
			}
		}
		fresh[n.Inputs[3]], fresh[n.Inputs[4]] = 0, 1
	}
	if !affine {
		return
	}
	for i, init := range m.g.Initializers {
		if x, ok := fresh[init.Name]; ok {
			m.g.Initializers[i].Tensor = tensor.Of(slices.Repeat([]float32{x}, init.Tensor.Len()), init.Tensor.Shape()...).Cast(init.Tensor.DType())
		}
	}
	m.Notes = append(m.Notes, "reset: the running statistics of this untrained network, which the export's sample batch had moved")
}
