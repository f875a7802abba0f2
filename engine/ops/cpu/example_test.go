package cpu_test

import (
	"context"
	"fmt"
	"log"

	"bbnode/engine/eval"
	"bbnode/engine/ops/cpu"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

func ExampleBind() {
	plan, err := eval.Compile(&ir.Graph{
		Inputs:  []ir.ValueInfo{{Name: "update"}, {Name: "rate"}},
		Outputs: []ir.ValueInfo{{Name: "scaled"}},
		Nodes:   []*ir.Node{{Op: "Mul", Inputs: []string{"update", "rate"}, Outputs: []string{"scaled"}}},
	}, cpu.Bind)
	if err != nil {
		log.Fatal(err)
	}
	update := ir.Params{{Name: "weight", Tensor: tensor.Vector[float32](2, 4)}}
	outputs, err := plan.Run(context.Background(), eval.Options{}, []ir.Value{update, tensor.Scalar(0.5)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tensor.Data[float32](outputs[0].(ir.Params).Get("weight")))
	// Output: [1 2]
}
