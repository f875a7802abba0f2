package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/tensor"
)

// roleOp is an op's kernel, given the execution as its component sees it.
type roleOp func(call *role.Call, c *eval.Call) error

// roleKernel binds an op on a slot to the method of its component.
func roleKernel(n *ir.Node, slot ir.Slot, instance role.Instance, types map[string]ir.Type) (eval.Kernel, error) {
	var op roleOp
	switch {
	case catalog.Lookup(n.Domain, n.Op) == nil:
		protocol, ok := instance.(role.Protocol)
		if !ok {
			return nil, fmt.Errorf("%T declares the op %s, but has no method Run", instance, n.Op)
		}
		op = ownOp(n, protocol, types)
	case slot.Role == ir.RoleModel:
		op = modelOp(n, instance.(role.Model))
	case slot.Role == ir.RoleAggregator:
		op = aggregatorOp(n, instance.(role.Aggregator))
	case slot.Role == ir.RoleDataSource:
		op = dataSourceOp(n, instance.(role.DataSource))
	case slot.Role == ir.RoleCodec:
		op = codecOp(n, instance.(role.Codec), types[n.Outputs[0]])
	case slot.Role == ir.RoleIndex:
		op = indexOp(n, instance.(role.Index))
	default:
		op = selectorOp(n, slot, instance)
	}
	hasHandle := len(n.Outputs) > 0 && types[n.Outputs[0]].Kind == ir.KindTrigger && catalog.Lookup(n.Domain, n.Op) != nil
	return func(c *eval.Call) error {
		if hasHandle {
			c.Out[0] = ir.Trigger{}
		}
		return op(&c.Env.(*Execution).call, c)
	}, nil
}

// ownOp holds a component's own op to the types that it declared.
func ownOp(n *ir.Node, protocol role.Protocol, types map[string]ir.Type) roleOp {
	return func(call *role.Call, c *eval.Call) error {
		outputs, err := protocol.Run(call, n, slices.Clone(c.In))
		if err != nil {
			return err
		}
		for i := range c.Out {
			if c.Out[i] = optional(outputs, i); c.Out[i] == nil {
				continue
			}
			if err := types[n.Outputs[i]].Admits(ir.TypeOf(c.Out[i])); err != nil {
				return fmt.Errorf("its output %d is not what the component declared: %w", i, err)
			}
		}
		return nil
	}
}

func modelOp(n *ir.Node, m role.Model) roleOp {
	training, keepOptimizer := !n.IsSet("inference"), n.IsSet("keep_optimizer")
	return func(call *role.Call, c *eval.Call) (err error) {
		switch n.Op {
		case "Forward":
			c.Out[0], err = m.Forward(call, c.Tensor(0), training)
		case "ComputeLoss":
			var loss float64
			loss, c.Out[1], err = m.ComputeLoss(call, c.Tensor(0), c.Tensor(1))
			c.Out[0] = tensor.Scalar(loss)
		case "Backward":
			var gradient *tensor.Tensor
			if gradient, err = m.Backward(call, c.Tensor(0), c.Tensor(1), c.Wants(1)); c.Wants(1) {
				c.Out[1] = gradient
			}
		case "Gradients":
			c.Out[0], err = m.Gradients(call)
		case "Step":
			correction, _ := optional(c.In, 0).(ir.Params)
			err = m.Step(call, correction)
		case "Params":
			c.Out[0], err = m.Params(call)
		case "LoadParameters":
			err = m.LoadParameters(call, c.In[0].(ir.Params), keepOptimizer)
		case "ApplyDelta":
			err = m.ApplyDelta(call, c.In[0].(ir.Params))
		case "Score":
			err = m.Score(call, c.Tensor(0), c.Tensor(1))
		case "Report":
			c.Out[0], c.Out[1], err = m.Report(call)
		}
		return err
	}
}

func aggregatorOp(n *ir.Node, a role.Aggregator) roleOp {
	return func(call *role.Call, c *eval.Call) (err error) {
		switch n.Op {
		case "Contribute":
			err = a.Contribute(call, c.In[0], c.In[1])
		case "Aggregate":
			c.Out[0], c.Out[1], err = a.Aggregate(call, optional(c.In, 1))
		case "Discard":
			a.Discard(call)
		}
		return err
	}
}

func dataSourceOp(n *ir.Node, d role.DataSource) roleOp {
	part := role.Train
	if n.IsSet("test") {
		part = role.Test
	}
	return func(call *role.Call, c *eval.Call) (err error) {
		switch n.Op {
		case "NextBatch":
			c.Out[0], c.Out[1], err = d.NextBatch(call, part)
		case "Reset":
			d.Reset(call, part)
		case "OnDataLoaded":
			examples, batches := d.Size(part)
			c.Out[0], c.Out[1] = count(examples), count(batches)
		}
		return err
	}
}

func codecOp(n *ir.Node, codec role.Codec, result ir.Type) roleOp {
	anyBase := n.IsSet("any_base")
	return func(call *role.Call, c *eval.Call) (err error) {
		switch n.Op {
		case "Train":
			err = codec.Train(call, c.In[0])
		case "Encode":
			c.Out[0], err = codec.Encode(call, c.In[0], optional(c.In, 1))
		case "Decode":
			c.Out[0], err = codec.Decode(call, c.In[0], optional(c.In, 1), result, anyBase)
		}
		return err
	}
}

func indexOp(n *ir.Node, index role.Index) roleOp {
	return func(call *role.Call, c *eval.Call) (err error) {
		switch n.Op {
		case "Train":
			err = index.Train(call, c.Tensor(0))
		case "Add":
			c.Out[0], err = index.Add(call, c.Tensor(0), c.Tensor(1))
		case "Remove":
			var removed int
			removed, err = index.Remove(call, c.Tensor(0))
			c.Out[0] = count(removed)
		case "Search":
			c.Out[0], c.Out[1], err = index.Search(call, c.Tensor(0), int(min(scalar[int64](c.In[1]), 1<<30)))
		}
		return err
	}
}

func selectorOp(n *ir.Node, slot ir.Slot, instance role.Instance) roleOp {
	done, everyone := n.IsSet("done"), n.IsSet("everyone")
	return func(call *role.Call, c *eval.Call) error {
		choice, members := newChoice(slot, instance, call.Class), call.View
		if everyone {
			members = slices.Concat(members, c.Env.(*Execution).lost)
		}
		var minRound int64
		if round := optional(c.In, 1); round != nil {
			minRound = scalar[int64](round)
		}
		candidates := choice.among(members, minRound, done)
		switch n.Op {
		case "Sample":
			size := scalar[int64](c.In[0])
			if size < 0 {
				return errors.New("it cannot sample fewer than no peers")
			}
			if size > 0 && size < int64(len(candidates)) {
				c.Out[0] = choice.Sample(call, candidates, int(size))
				return nil
			}
		case "Assigned":
			owners := c.In[0].(ir.Peers)
			candidates = slices.DeleteFunc(candidates, func(m role.Member) bool { return ownerOf(m.ID, owners) != call.Self })
		}
		peers := make(ir.Peers, len(candidates))
		for i, m := range candidates {
			peers[i] = m.ID
		}
		if everyone && choice.class == call.Class {
			peers = append(peers, call.Self)
		}
		c.Out[0] = peers
		return nil
	}
}

// ownerOf is rendezvous hashing: a member belongs to the owner with which it hashes highest, so
// only the members of an owner that goes, move.
func ownerOf(member ir.PeerID, owners ir.Peers) (best ir.PeerID) {
	var highest [sha256.Size]byte
	for _, owner := range owners {
		if score := sha256.Sum256([]byte(owner + " " + member)); slices.Compare(score[:], highest[:]) > 0 {
			best, highest = owner, score
		}
	}
	return best
}
