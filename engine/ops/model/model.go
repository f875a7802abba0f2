// Package model is the component "onnx", which trains an ONNX network as PyTorch would train the
// module that it was exported from. It also runs networks outside a job: see [Load].
//
// A file is first put into one form (internal/torch), and freed from a fixed batch size
// (internal/batch). For each shape of batch it is then imported with exact shapes (internal/static),
// differentiated (internal/grad), fused (internal/fuse) and compiled (internal/plan).
package model

import (
	"context"

	"bbnode/engine/role"
	"bbnode/ir"
)

// The limits of the package.
const (
	// maxUnfinished is the most Forwards that can wait for their Backward; the oldest is forgotten.
	maxUnfinished = 16
	// maxPlans is the most shapes of batch whose plans and buffers are kept, for training and for
	// inference each. A network of more than largeNetwork bytes keeps one for training, since each
	// has its own gradients.
	maxPlans, largeNetwork = 4, 64 << 20
	// maxExport is the size of the largest ONNX file that protobuf readers take, less room for nodes.
	maxExport = 2<<30 - 16<<20
	// maxListed is the most names that an error lists.
	maxListed = 3
)

// Components gives the package's one component.
func Components() []role.Component {
	return []role.Component{{
		Role: ir.RoleModel, Name: "onnx", Doc: "Trains an ONNX network, such as PyTorch exports.",
		Settings: func() any { return DefaultSettings() },
		Describe: describe,
	}}
}

func describe(b role.Binding) (*role.Spec, error) {
	t, err := newTrainee(b)
	if err != nil {
		return nil, err
	}
	return &role.Spec{
		Description: t.description(),
		Open:        func(_ context.Context, site role.Site) (role.Instance, error) { return open(t, site), nil },
		Export:      t.export,
		Weights:     t.weights,
	}, nil
}
