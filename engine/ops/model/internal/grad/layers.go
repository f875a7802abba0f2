package grad

import "bbnode/ir/tensor"

// layerRules are those of the ops that take a network's time. But for MatMul's, their gradients
// are kernels of their own.
var layerRules = map[string]rule{
	"MatMul": func(n *node, g *value) values {
		a, b := n.In[0], n.In[1]
		if b.Rank() == 2 { // one product over all rows, instead of a sum of many
			return values{g.MatMul(b.T()), rows(a).T().MatMul(rows(g))}
		}
		return values{g.MatMul(b.T()), a.T().MatMul(g)}
	},
	"Conv": func(n *node, g *value) values {
		return append(g.Kernel("ConvGradInput", n, n.In[:2], n.In[0]), g.Kernel("ConvGradWeight", n, n.In[:2], present(n.In[1:])...)...)
	},
	"LayerNormalization": func(n *node, g *value) values {
		return g.Kernel("LayerNormalizationGrad", n, n.In[:2], n.In[0], n.In[1], n.In[1])
	},
	"BatchNormalization":      batchNormalization,
	"FusedBatchNormalization": batchNormalization,

	"Relu":              fromOutput,
	"Softmax":           fromOutput,
	"LogSoftmax":        fromOutput,
	"Gelu":              fromInput,
	"MaxPool":           fromInput,
	"AveragePool":       fromInput,
	"GlobalMaxPool":     fromInput,
	"GlobalAveragePool": fromInput,
}

func fromInput(n *node, g *value) values  { return g.Kernel(n.Op+"Grad", n, n.In[:1], n.In[0]) }
func fromOutput(n *node, g *value) values { return g.Kernel(n.Op+"Grad", n, n.Out[:1], n.In[0]) }

func batchNormalization(n *node, g *value) values {
	return g.Kernel("BatchNormalizationGrad", n, values{n.In[0], n.In[1], n.In[3], n.In[4]}, n.In[:3]...)
}

// rows views v as a matrix with its last axis.
func rows(v *value) *value {
	return v.Reshape(tensor.Count(v.Shape[:v.Rank()-1]), v.Shape[v.Rank()-1])
}

// present drops a last input that was left out.
func present(inputs values) values {
	if last := len(inputs) - 1; inputs[last] == nil {
		return inputs[:last]
	}
	return inputs
}
