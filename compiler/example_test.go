package compiler_test

import (
	"fmt"
	"log"

	"bbnode/compiler"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/dsl"
)

func Example() {
	program, err := dsl.Build(dsl.Func("ping", func(g *dsl.Graph) {
		clients := dsl.PeerSelector{Name: "clients", Class: "client"}
		g.On(g.Start("server"), func() {
			ping := g.Request(clients.CurrentView(g), g.Int(1), g.Float(10))
			g.On(ping.Sender, func() { g.Emit("clock", ping.Reply(g.Clock()).Data[0]) })
		})
	}))
	if err != nil {
		log.Fatal(err)
	}
	compiled, err := compiler.Compile(program, compiler.Options{
		Slots: map[string]catalog.Description{"clients": {Role: ir.RolePeerSelector}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, edge := range compiled.Edges {
		fmt.Println(edge)
	}
	// Output:
	// edge 0: request server -> client, trigger_only trigger, group 0, site 0.2
	// edge 1: reply client -> server, data f64, group 1, site 2.2
}
