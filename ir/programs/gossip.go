package programs

import (
	"bbnode/ir"
	"bbnode/ir/dsl"
)

var (
	fanout       = ir.Parameter{Name: "fanout", Kind: ir.ParameterInt, Default: 2, Min: 1, Doc: "peers that a node sends to in each round"}
	maxLead      = ir.Parameter{Name: "max_lead", Kind: ir.ParameterInt, Default: 1, Min: 1, Max: 1e9, Doc: "rounds that a node may be ahead of the peers it samples"}
	settleRounds = ir.Parameter{Name: "settle_rounds", Kind: ir.ParameterInt, Default: 10, Max: 1e6, Doc: "rounds of averaging alone, after those of training"}
)

// Gossip is gossip learning, with no coordinator and no global barrier. In each round a node merges
// what has arrived, trains, and sends its model to a few peers. It ends with rounds of averaging
// alone, each an exchange that is waited for, so that all nodes come to hold about one model.
type Gossip struct {
	Model      dsl.Model
	Data       dsl.DataSource
	Aggregator dsl.Aggregator
	Codec      dsl.Codec
	Peers      dsl.PeerSelector
}

// latest holds the model of the last round's end, that round's number and the node's count of
// examples, so that serving a peer never waits for training.
var latest = dsl.Cell{Name: "latest", Transient: true}

// Name implements dsl.Module.
func (Gossip) Name() string { return "gossip" }

// Body implements dsl.Module.
func (m Gossip) Body(g *dsl.Graph) {
	training, settling := g.Param(Rounds), g.Param(settleRounds)
	last, timeout := cpu.Add(g, training, settling), g.Param(RoundTimeout)
	evaluate := Evaluate{[]dsl.Model{m.Model}, m.Data}
	g.On(g.Start("peer"), func() {
		finished, _ := g.Progress()
		m.publish(g, finished)
	})

	round := g.Rounds("peer", training, settling)
	joined := m.Peers.AwaitFirst(g, round.Begun, g.Param(MinPeers("peer")))
	catchUp := g.Call(CatchUp{m.Model, m.Peers, latest}, dsl.With("number", g.Gate(round.Number, joined)), dsl.With("last", last))
	round.Retry(catchUp.Output("failed"))
	g.On(catchUp.Output("round"), func() {
		m.Aggregator.Discard(g)
		m.publish(g, catchUp.Output("round"))
		g.Call(evaluate)
		round.SkipTo(catchUp.Output("round"))
	})

	g.On(catchUp.Output("level"), func() {
		peers := m.Peers.Sample(g, g.Param(fanout))
		settles, trains := g.When(cpu.Greater(g, round.Number, training))
		trained := m.train(g, m.Peers.AwaitRound(g, trains, peers, cpu.Sub(g, round.Number, g.Param(maxLead)), timeout), peers)
		settled := m.settle(g, m.Peers.AwaitRound(g, settles, peers, cpu.Sub(g, round.Number, g.Int(1)), timeout), peers)
		g.On(g.Any(trained, settled), func() { endRound(g, round, g.Then(m.publish(g, round.Number)), last, evaluate) })
	})
	g.Done(round.Finished)
}

func (m Gossip) publish(g *dsl.Graph, finished dsl.Value) dsl.Value {
	examples, _ := m.Data.OnDataLoaded(g)
	return latest.Hold(g, g.Bundle(m.Model.Params(g), finished, examples))
}

// merge replaces the model with the average of itself and what has arrived.
func (m Gossip) merge(g *dsl.Graph) (merged, examples dsl.Value) {
	own := m.Model.Params(g)
	examples, _ = m.Data.OnDataLoaded(g)
	merged, _ = m.Aggregator.Aggregate(g, m.Aggregator.Contribute(g, own, examples), own)
	m.Model.LoadParameters(g, merged)
	return merged, examples
}

// train is three executions, so that arrivals, which take the aggregator and the codec, do not wait
// for the one that trains.
func (m Gossip) train(g *dsl.Graph, trigger, peers dsl.Value) (sent dsl.Value) {
	g.On(trigger, func() {
		merged, examples := m.merge(g)
		g.On(g.Then(merged), func() {
			g.On(g.Then(g.Call(Train{m.Model, m.Data}).Output("loss")), func() {
				before := g.Unbundle(latest.Held(g), 3)[0]
				push := g.Send(peers, m.Codec.EncodeAgainst(g, m.Model.Params(g), before), examples)
				g.On(push.Sender, func() {
					own := g.Unbundle(latest.Held(g), 3)[0]
					m.Aggregator.Contribute(g, m.Codec.DecodeOver(g, push.Data[0], own), push.Data[1])
				})
				sent = push.Handle
			})
		})
	})
	return sent
}

// settle swaps models with the peers, and merges once they have answered.
func (m Gossip) settle(g *dsl.Graph, trigger, peers dsl.Value) (settled dsl.Value) {
	g.On(trigger, func() {
		mine := g.Unbundle(latest.Held(g), 3)
		swap := g.Request(peers, g.Int(0), g.Param(RoundTimeout), m.Codec.Encode(g, mine[0]), mine[2])
		g.On(swap.Sender, func() {
			m.Aggregator.Contribute(g, m.Codec.Decode(g, swap.Data[0]), swap.Data[1])
			theirs := g.Unbundle(latest.Held(g), 3)
			trained, _ := g.When(cpu.Greater(g, theirs[1], g.Int(0)))
			g.On(trained, func() {
				reply := swap.Reply(m.Codec.Encode(g, theirs[0]), theirs[2])
				m.Aggregator.Contribute(g, m.Codec.Decode(g, reply.Data[0]), reply.Data[1])
			})
		})
		g.On(swap.Closed, func() {
			merged, _ := m.merge(g)
			settled = g.Gate(swap.Closed, merged)
		})
	})
	return settled
}
