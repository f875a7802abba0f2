package node_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node"
	"bbnode/node/admin"
	"bbnode/node/config"
)

// A program runs a node in its own process, follows its events, and feeds a host input.
func ExampleStart() {
	state, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)

	ctx := context.Background()
	n, err := node.Start(ctx, node.Options{Config: config.Config{
		State: state, Name: "here", Listen: []string{"/ip4/127.0.0.1/tcp/0"},
		Job: "testdata/search.toml", Data: "testdata/points.csv", AllowDataExport: true,
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer n.Stop()
	for event := range n.Events(ctx, true) {
		if event.Kind == node.EventState && event.Text == admin.Done {
			break
		}
	}
	hits, err := n.Invoke(ctx, "search", map[string]ir.Value{"query": tensor.Of([]float32{4, 4}, 1, 2), "k": tensor.Scalar[int64](2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(admin.Plain(hits["ids"], nil), admin.Plain(hits["distances"], nil))
	// Output: [[2 1]] [[2 18]]
}
