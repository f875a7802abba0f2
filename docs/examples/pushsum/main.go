// Command pushsum is bbnode with one more component: a Protocol by which every node estimates the
// swarm's total count of examples. `pushsum record` writes the program that job.toml names.
package main

import (
	"log"
	"os"
	"slices"

	"bbnode/cmd/bbnode/cli"
	"bbnode/ir/dsl"
)

func main() {
	if !slices.Equal(os.Args[1:], []string{"record"}) {
		cli.Main(component)
	} else if err := dsl.WriteFile("census.onnx", newCensus()); err != nil {
		log.Fatal(err)
	}
}
