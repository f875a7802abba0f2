package engine_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"bbnode/compiler"
	"bbnode/engine"
	"bbnode/engine/ops/cpu"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
)

// The smallest host: it runs what the engine hands out, and moves the clock on when nothing is left.
func Example() {
	program, err := dsl.Build(dsl.Func("alarm", func(g *dsl.Graph) {
		g.On(g.After(g.Start("peer"), g.Float(90)), func() { g.Emit("woke at", g.Clock()) })
	}))
	if err != nil {
		log.Fatal(err)
	}
	compiled, err := compiler.Compile(program, compiler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	e, err := engine.New(engine.Config{Program: compiled, Class: "peer", Backend: cpu.Bind})
	if err != nil {
		log.Fatal(err)
	}

	var now time.Duration
	for e.Start(now); ; {
		effects := e.Effects()
		for _, event := range effects.Events {
			fmt.Println(event.Text, tensor.Data[float64](event.Value.(*tensor.Tensor)))
		}
		for _, x := range effects.Run {
			x.Run(context.Background())
			e.Finish(now, x)
		}
		if effects.Run == nil {
			if !effects.HasWake {
				return
			}
			now = effects.Wake
			e.Tick(now)
		}
	}
	// Output: woke at [90]
}
