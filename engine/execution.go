package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"bbnode/engine/eval"
	"bbnode/engine/role"
	"bbnode/ir"
)

// Execution is one firing of a handler. While it runs it has its slots to itself, and touches
// nothing else of the engine: what it sends or waits for takes effect when it is finished.
type Execution struct {
	scope  *scope
	locks  uint64
	inputs []ir.Value
	// message is what began it, if anything did. collected is for the Collect ops of a close.
	message   *ir.Message
	collected map[string][]part
	// cut is set if it cuts a checkpoint instead of running a handler.
	cut *cut

	call    role.Call
	lost    []role.Member
	began   time.Duration
	done    bool
	threads int

	outputs []ir.Value
	actions []action
	err     error
	// interrupted is set if the host's own context ended.
	interrupted bool

	mu        sync.Mutex
	cancelled bool
	cancel    context.CancelFunc
}

// action is an op whose effect is the scheduler's to carry out.
type action struct {
	node   *ir.Node
	inputs []ir.Value
}

// Run runs the execution, on any goroutine. If ctx ends, the engine does no more once it has the
// execution back.
func (x *Execution) Run(ctx context.Context) {
	if x.cut != nil {
		x.cut.take()
		return
	}
	own, cancel := context.WithCancel(ctx)
	defer cancel()
	x.mu.Lock()
	x.cancel = cancel
	cancelled := x.cancelled
	x.mu.Unlock()

	if !cancelled {
		x.call.Context = own
		x.outputs, x.err = x.scope.handler.plan.Run(own, eval.Options{Env: x, Threads: x.threads}, x.inputs)
	}
	x.inputs, x.interrupted = nil, ctx.Err() != nil
}

// Cancel makes Run return soon. It may be called from any goroutine, before Run too.
func (x *Execution) Cancel() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.cancelled = true; x.cancel != nil {
		x.cancel()
	}
}

// Random is the execution's part of the node's random stream, for the backend's ops.
func (x *Execution) Random() *rand.Rand { return x.call.Rand }

func (x *Execution) String() string {
	if x.cut != nil {
		return "checkpoint"
	}
	return x.scope.handler.Name
}

func (e *Engine) newExecution(h *handler, parent *scope, event []ir.Value) *Execution {
	x := &Execution{scope: newScope(h, parent), locks: h.locks, inputs: slices.Grow(event, len(h.Captures))}
	for _, capture := range h.Captures {
		x.inputs = append(x.inputs, parent.ancestor(capture.Handler).values[capture.Output])
	}
	return x
}

// fire queues an execution of the handler, with the values of its event.
func (e *Engine) fire(h *handler, parent *scope, event ...ir.Value) *Execution {
	x := e.newExecution(h, parent, event)
	e.queue.waiting = append(e.queue.waiting, x)
	return x
}

// launch hands out an execution that has got its slots.
func (e *Engine) launch(x *Execution) {
	if h := x.scope.handler; h != nil {
		h.fired++
		x.call = role.Call{
			Self: e.config.Self, Class: e.config.Class, Sender: x.scope.sender, Round: e.progress.round, View: e.view.members,
			Rand: rand.New(rand.NewPCG(e.config.Seed, uint64(h.index)<<40|uint64(h.fired))),
		}
		x.lost, x.began, x.done, x.threads = e.view.lost, e.now, e.progress.ending, e.config.Threads
	} else {
		x.cut.fired = e.code.firings()
	}
	e.effects.Run = append(e.effects.Run, x)
}
