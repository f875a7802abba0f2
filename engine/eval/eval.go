// Package eval runs graphs: the handlers of a program, and the forward and backward passes of a
// network.
//
// [Compile] turns the names of values into indices, binds each node to a [Kernel], and notes after
// which node each value is dead. A run then walks the nodes in order. Tensors that kernels make with
// [Call.Alloc] are counted references into a pool, so a buffer is reused as soon as its last value
// and its last view are dead, while it is still in the cache.
//
// A node fires only if its inputs, its After values and the values that its sub-graphs capture are
// all present; otherwise its outputs are absent. The one exception is the syscall Any.
package eval

import (
	"context"
	"fmt"
	"math"
	"sync"

	"bbnode/ir"
)

// The limits of the package.
const (
	// MaxTensorBytes is the size of the largest tensor that an op may make. It fits a 32-bit int where it must.
	MaxTensorBytes = min(ir.MaxTensorBytes, math.MaxInt)
	// maxPooledBytes is the size of the largest buffer that [Plan.Run] holds on to for reuse.
	maxPooledBytes = 4 << 20
	// shapesPerOutput is how many shapes a node's output can alternate among without allocating.
	shapesPerOutput = 4
)

// Kernel computes one node. It may be called from several goroutines at once, so what it changes
// belongs in [Call.Scratch] or [State].
type Kernel func(*Call) error

// Binder finds the kernel of a node, and parses the node's attributes for it.
type Binder func(*ir.Node) (Kernel, error)

// Options are handed to every kernel of a run.
type Options struct {
	// Env is for the caller and its kernels to agree on.
	Env any
	// Threads is how many goroutines one kernel may keep busy; 0 stands for 1.
	Threads int
}

// Error is the failure of a node. In a sub-graph, it names the innermost node.
type Error struct {
	Node *ir.Node
	Err  error
}

func (e *Error) Error() string {
	if e.Node.Name == "" {
		return fmt.Sprintf("%s: %v", e.Node.Op, e.Err)
	}
	return fmt.Sprintf("%s %q: %v", e.Node.Op, e.Node.Name, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Plan is a graph that is ready to run.
type Plan struct {
	root *block
	// initial has a slot for each value of the graph and its sub-graphs, with the initializers set.
	initial []slot
	// steps counts the nodes, outputs their outputs, and ports the inputs or outputs of the widest.
	steps, outputs, ports int
	frames                sync.Pool
}

// Run evaluates the graph on one value for each of its inputs; nil is the absent value. The outputs
// are the caller's to keep. Run is safe for concurrent use.
func (p *Plan) Run(ctx context.Context, o Options, inputs []ir.Value) ([]ir.Value, error) {
	f, ok := p.frames.Get().(*Frame)
	if !ok {
		f = p.NewFrame()
		f.pool.largest = maxPooledBytes
	}
	defer p.frames.Put(f)
	if err := f.run(ctx, o, inputs); err != nil {
		return nil, err
	}
	outputs := make([]ir.Value, len(f.results))
	for i, result := range f.results {
		result.buffer.keep()
		outputs[i] = result.value
	}
	f.dropResults()
	return outputs, nil
}
