package sim_test

import (
	"fmt"
	"log"
	"os"
	"time"

	"bbnode/ir/programs"
	"bbnode/node/sim"
	"bbnode/node/sim/toy"
)

// One round of FedAvg, in which the client crashes with the request in hand.
func Example() {
	program, err := programs.Build("fedavg")
	if err != nil {
		log.Fatal(err)
	}
	job, err := toy.Compile(program, map[string]any{"rounds": int64(1), "min_peers": int64(1)})
	if err != nil {
		log.Fatal(err)
	}
	swarm := sim.New(job.Compiled, 1)
	swarm.Transcript = os.Stdout
	swarm.Add("server", "server", job.Opener("server", toy.Site{}))
	client := swarm.Add("client", "client", job.Opener("client", toy.Site{Model: toy.Model{Stride: 1}, Data: toy.Data{Examples: 1}}))

	if err := swarm.RunUntil(time.Minute, func() bool { return client.Unconsumed() > 0 }); err != nil {
		log.Fatal(err)
	}
	client.Restart()
	if err := swarm.RunUntil(time.Minute, func() bool { return client.Status().Round == 1 }); err != nil {
		log.Fatal(err)
	}
	swarm.Transcript = nil
	fmt.Println(swarm.Finish(time.Minute), toy.WeightOf(client.Saved.Slots["model"]))
	// Output:
	// server > client: request
	// client crashes
	// client restarts
	// server > client: request
	// client ends round 1
	// <nil> 1
}
