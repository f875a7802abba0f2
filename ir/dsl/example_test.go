package dsl_test

import (
	"fmt"
	"log"

	"bbnode/ir/dsl"
)

// Census has the server ask each client for its number of examples.
type Census struct {
	Clients dsl.PeerSelector
	Data    dsl.DataSource
}

func (Census) Name() string { return "census" }

func (m Census) Body(g *dsl.Graph) {
	g.On(g.Start("server"), func() {
		ask := g.Request(m.Clients.CurrentView(g), g.Int(1), g.Float(10))
		g.On(ask.Sender, func() { // on each client
			examples, _ := m.Data.OnDataLoaded(g)
			g.Emit("examples", ask.Reply(examples).Data[0]) // on the server, for each reply
		})
	})
}

func Example() {
	program, err := dsl.Build(Census{dsl.PeerSelector{Name: "clients", Class: "client"}, dsl.DataSource{Name: "data"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, n := range program.Functions[0].Nodes {
		fmt.Println(n.Op)
	}
	// Output:
	// Start
	// CurrentView
	// Constant
	// Constant
	// Request
	// OnDataLoaded
	// Reply
	// Emit
}

func ExampleGraph_Call() {
	var cpu dsl.Backend
	square := dsl.Func("square", func(g *dsl.Graph) {
		x := g.Input("x")
		g.Output("y", cpu.Mul(g, x, x))
	})
	program, err := dsl.Build(dsl.Func("main", func(g *dsl.Graph) {
		g.Output("nine", g.Call(square, dsl.With("x", g.Int(3))).Output("y"))
	}))
	if err != nil {
		log.Fatal(err)
	}
	for _, function := range program.Functions {
		fmt.Print(function)
	}
	// Output:
	// graph module.main() -> (out.nine) {
	//   v1 = Constant() value=i64[]{3}
	//   v2 = module.square(v1)
	//   out.nine = Identity(v2)
	// }
	// graph module.square(in.x) -> (out.y) {
	//   v1 = Mul(in.x, in.x)
	//   out.y = Identity(v1)
	// }
}
