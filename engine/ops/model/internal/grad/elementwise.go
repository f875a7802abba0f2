package grad

import (
	"math"

	"bbnode/ir"
)

// Where an op has a kink, its rule takes the side that PyTorch takes.
var elementwiseRules = map[string]rule{
	"Add": func(_ *node, g *value) values { return values{g, g} },
	"Sub": func(_ *node, g *value) values { return values{g, g.Times(-1)} },
	"Mul": func(n *node, g *value) values { return values{g.Mul(n.In[1]), g.Mul(n.In[0])} },
	"Div": func(n *node, g *value) values {
		return values{g.Div(n.In[1]), g.Div(n.In[1]).Mul(n.Out[0]).Times(-1)}
	},
	"Mod": func(n *node, g *value) values {
		return values{g, g.Mul(n.Out[0].Sub(n.In[0]).Div(n.In[1]))}
	},
	"Pow": func(n *node, g *value) values {
		x, e, zero := n.In[0], n.In[1].Cast(g.DType), g.Scalar(0)
		slope := e.Equal(zero).Where(zero, e.Mul(x.Op("Pow", nil, e.Plus(-1))))
		if k, known := e.Number(); known && k == 2 {
			slope = x.Mul(e)
		}
		return values{g.Mul(slope), x.Equal(zero).Where(zero, g.Mul(n.Out[0]).Mul(x.Op("Log", nil))).Cast(n.In[1].DType)}
	},
	"Min": extremum,
	"Max": extremum,
	"Where": func(n *node, g *value) values {
		return values{nil, only(n.In[0], g), n.In[0].Where(g.Scalar(0), g)}
	},
	"Clip": func(n *node, g *value) values {
		x, y := n.In[0], n.Out[0]
		return values{only(x.Equal(y), g), only(x.Op("Less", nil, y), g), only(x.Op("Greater", nil, y), g)}
	},

	"Cast":       unary(func(_ *node, g, x, _ *value) *value { return g.Cast(x.DType) }),
	"Sign":       flat,
	"Floor":      flat,
	"Neg":        unary(func(_ *node, g, _, _ *value) *value { return g.Times(-1) }),
	"Abs":        unary(func(_ *node, g, x, _ *value) *value { return g.Mul(x.Op("Sign", nil)) }),
	"Sqrt":       unary(func(_ *node, g, _, y *value) *value { return g.Div(y.Times(2)) }),
	"Exp":        unary(func(_ *node, g, _, y *value) *value { return g.Mul(y) }),
	"Log":        unary(func(_ *node, g, x, _ *value) *value { return g.Div(x) }),
	"Reciprocal": unary(func(_ *node, g, _, y *value) *value { return g.Mul(y).Mul(y).Times(-1) }),
	"Sin":        unary(func(_ *node, g, x, _ *value) *value { return g.Mul(x.Op("Cos", nil)) }),
	"Cos":        unary(func(_ *node, g, x, _ *value) *value { return g.Mul(x.Op("Sin", nil)).Times(-1) }),
	"Sigmoid":    unary(func(_ *node, g, _, y *value) *value { return g.Mul(y).Mul(y.Scalar(1).Sub(y)) }),
	"Tanh":       unary(func(_ *node, g, _, y *value) *value { return g.Mul(y.Scalar(1).Sub(y.Mul(y))) }),
	"Softplus":   unary(func(_ *node, g, x, _ *value) *value { return g.Mul(x.Op("Sigmoid", nil)) }),
	"Erf": unary(func(_ *node, g, x, _ *value) *value {
		return g.Mul(x.Mul(x).Times(-1).Op("Exp", nil)).Times(2 / math.SqrtPi)
	}),
	"LeakyRelu": unary(func(n *node, g, x, _ *value) *value {
		return x.Above(0).Where(g, g.Times(n.Float("alpha", 0.01)))
	}),
	"Elu": unary(func(n *node, g, x, y *value) *value {
		return x.Above(0).Where(g, g.Mul(y.Plus(n.Float("alpha", 1))))
	}),
	"HardSigmoid": unary(func(n *node, g, _, y *value) *value {
		return only(y.Above(0).Op("And", nil, y.Below(1)), g.Times(n.Float("alpha", 0.2)))
	}),
	"HardSwish": unary(func(_ *node, g, x, _ *value) *value {
		return only(x.Above(-3), x.Below(3).Where(g.Mul(x.Times(1.0/3).Plus(0.5)), g))
	}),
	"Trilu": unary(func(n *node, g, _, _ *value) *value {
		return g.Op("Trilu", ir.Attrs{"upper": int64(n.Int("upper", 1))}, n.In[1:]...)
	}),
}

// unary makes the rule of an op y = f(x).
func unary(f func(n *node, g, x, y *value) *value) rule {
	return func(n *node, g *value) values { return values{f(n, g, n.In[0], n.Out[0])} }
}

// flat is the rule of a step function.
func flat(_ *node, g *value) values { return values{g.Scalar(0).Expand(g.Shape...)} }

// only is g where the condition holds, and zero elsewhere.
func only(condition, g *value) *value { return condition.Where(g, g.Scalar(0)) }

// extremum shares the gradient evenly among the inputs that tie.
func extremum(n *node, g *value) values {
	wins := make(values, len(n.In))
	for i, x := range n.In {
		wins[i] = x.Equal(n.Out[0]).Cast(g.DType)
	}
	share := g.Div(sum(wins))
	for i := range wins {
		wins[i] = wins[i].Mul(share)
	}
	return wins
}
