package engine

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// actionOps are the ops, besides those with events, that only the scheduler can carry out.
var actionOps = []string{"HostOutput", "Metric", "Emit", "Next", "Break", "End", "Retry", "EnterRound", "LeaveRound", "Done", "Arrive"}

func isAction(n *ir.Node) bool {
	op := catalog.Lookup(n.Domain, n.Op)
	return op != nil && op.HasEvents() || n.Domain == ir.DomainSyscall && slices.Contains(actionOps, n.Op)
}

// actionKernel notes the op with its inputs, for when the execution has succeeded.
// A shape that was unknown to the compiler is checked here, as the scheduler could not fail the op.
func actionKernel(n *ir.Node) eval.Kernel {
	ports := catalog.Lookup(n.Domain, n.Op).Inputs
	return func(c *eval.Call) error {
		for i, v := range c.In {
			if port := catalog.PortAt(ports, i); v != nil && port.Type.Kind == ir.KindScalar {
				if err := port.Type.Admits(ir.TypeOf(v)); err != nil {
					return fmt.Errorf("its input %q: %w", port.Name, err)
				}
			}
		}
		x := c.Env.(*Execution)
		if len(x.actions) >= maxActions {
			return errors.New("one execution gave more than a million metrics, events or outputs; give them after the Loop")
		}
		x.actions = append(x.actions, action{n, slices.Clone(c.In)})
		if n.Op == "EnterRound" {
			x.call.Round = scalar[int64](c.In[0]) - 1 // for the ops that follow it
		}
		if len(c.Out) > 0 {
			c.Out[0] = ir.Trigger{}
		}
		return nil
	}
}

// scalar is the number in a value that the compiler has found to be one.
func scalar[T tensor.Number](v ir.Value) T { return tensor.As[T](v.(*tensor.Tensor))[0] }

func count[T int | int64](n T) ir.Value { return tensor.Scalar(int64(n)) }

// optional is the i-th of the values, or nil.
func optional(values []ir.Value, i int) ir.Value {
	if i < len(values) {
		return values[i]
	}
	return nil
}

// apply carries out the actions of an execution, in their recorded order.
func (e *Engine) apply(x *Execution) {
	var mail mailbag
	s := x.scope
	for _, a := range x.actions {
		n, in := a.node, a.inputs
		switch n.Op {
		case "Send", "Reply":
			mail.add(e, a)
		case "Request":
			e.ask(s, a)
		case "Then":
			e.fire(e.code.handlerOf(n.Name, ir.EventResume), s, ir.Trigger{})
		case "After":
			e.beginWait(&wait{scope: s, node: n}, duration(scalar[float64](in[1])))
		case "Interval":
			e.beginInterval(s, a)
		case "Await":
			e.awaitMembers(s, a)
		case "AwaitRound":
			e.awaitRound(s, a)
		case "Arrive":
			e.arrive(s, a)
		case "Repeat":
			e.beginLoop(s, a)
		case "Next", "Break":
			e.endTurn(s, a)
		case "Rounds":
			e.beginRounds(s, n)
		case "End":
			e.endRound(s, optional(in, 1))
		case "Retry":
			e.retryRound(s)
		case "EnterRound":
			e.progress.round = scalar[int64](in[0]) - 1
		case "LeaveRound":
			e.followRound(scalar[int64](in[0]), ir.Attr[[]string](n, "borrowed", nil))
		case "Save":
			e.save(s, n)
		case "Done":
			e.finishProgram()
		case "Metric":
			e.progress.metrics.add(ir.Attr(n, "name", ""), in[0], optional(in, 1))
		case "Emit":
			e.report(Event{Kind: EventProgram, Text: ir.Attr(n, "text", ""), Value: optional(in, 0)})
		case "HostOutput":
			e.output(s, Output{ir.Attr(n, "name", ""), in[0]})
		}
	}
	mail.send(e, s)
	x.actions = nil
}
