package catalog

import (
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// If and Loop have no relations here: the solver ties their ports to those of their graphs.
func init() {
	graph := func(name string) Attr { return Attr{Name: name, Default: (*ir.Graph)(nil), Required: true} }
	values := func(name string) Port { return Port{Name: name, Optional: true, Variadic: true} }
	declare(
		&Op{
			Name: "If", Since: 1, Doc: "The outputs of one of two graphs, by the condition. Their shapes may differ, but not their types.",
			Inputs: []Port{elemPort("cond", tensor.Bool)}, Outputs: []Port{values("outputs")},
			Attrs:     []Attr{graph("then_branch"), graph("else_branch")},
			Relations: []Relation{shapeRule(func(o *operands) error { return o.single(0) })},
		},
		&Op{
			Name: "Loop", Since: 1,
			Doc:     "Runs body (turn, cond, carried... to cond, carried..., scanned...) at most M times, while cond holds. Gives the last carried values, then each scanned one stacked.",
			Inputs:  []Port{elemPort("M", tensor.I64).optional(), elemPort("cond", tensor.Bool).optional(), values("initial")},
			Outputs: []Port{values("outputs")}, Attrs: []Attr{graph("body")},
			Relations: []Relation{shapeRule(func(o *operands) error { return o.single(0, 1) })},
		},
	)
}
