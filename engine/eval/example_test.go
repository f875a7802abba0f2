package eval_test

import (
	"context"
	"fmt"
	"log"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func Example() {
	double := func(c *eval.Call) error {
		out := tensor.Data[float32](c.Overwrite(0, 0))
		for i, v := range tensor.Data[float32](c.Tensor(0)) {
			out[i] = 2 * v
		}
		return nil
	}
	plan, err := eval.Compile(&ir.Graph{
		Inputs:  []ir.ValueInfo{{Name: "x"}},
		Outputs: []ir.ValueInfo{{Name: "z"}},
		Nodes: []*ir.Node{
			{Op: "Double", Inputs: []string{"x"}, Outputs: []string{"y"}},
			{Op: "Double", Inputs: []string{"y"}, Outputs: []string{"z"}},
		},
	}, func(*ir.Node) (eval.Kernel, error) { return double, nil })
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := plan.Run(context.Background(), eval.Options{}, []ir.Value{tensor.Vector[float32](1, 2)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](outputs[0].(*tensor.Tensor)))
	// Output: [4 8]
}
