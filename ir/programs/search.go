package programs

import (
	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/tensor"
)

var queryTimeout = ir.Parameter{Name: "query_timeout", Kind: ir.ParameterDuration, Default: 60, Min: 0.001, Doc: "how long a query waits for a live peer"}

// Search is nearest-neighbour search over vectors that stay on their nodes. Each node indexes its
// own data, is then done, and serves the ports "search", "add" and "remove".
type Search struct {
	Data  dsl.DataSource
	Index dsl.Index
	Peers dsl.PeerSelector
}

// Name implements dsl.Module.
func (Search) Name() string { return "search" }

// Bootstrap implements dsl.Bootstrapper. A vector's id is its row in the node's file.
func (m Search) Bootstrap(g *dsl.Graph) {
	_, batches := m.Data.OnDataLoaded(g)
	cpu.Loop(g, batches, nil, func(dsl.Value, []dsl.Value) []dsl.Value {
		vectors, rows := m.Data.NextBatch(g)
		m.Index.Add(g, vectors, rows)
		return nil
	})
}

// Body implements dsl.Module.
func (m Search) Body(g *dsl.Graph) {
	g.Done(m.Peers.AwaitFirst(g, g.Start("peer"), g.Param(MinPeers("peer"))))

	vectors := ir.TensorType(tensor.F32, ir.Dims(-1, -1))
	in := g.Port("peer", "search", dsl.Field{Name: "query", Type: vectors}, dsl.Field{Name: "k", Type: ir.ScalarType(tensor.I64), Default: "10"})
	g.On(in[0], func() { m.search(g, in[0], in[1]) })

	// A change is acknowledged only once it is on disk.
	ids := m.Index.Add(g, g.Port("peer", "add", dsl.Field{Name: "vectors", Type: vectors})[0], dsl.Value{})
	g.Answer("ids", g.Gate(ids, g.Save(ids)))
	removed := m.Index.Remove(g, g.Port("peer", "remove", dsl.Field{Name: "ids", Type: ir.TensorType(tensor.I64, ir.Dims(-1))})[0])
	g.Answer("removed", g.Gate(removed, g.Save(removed)))
}

func (m Search) search(g *dsl.Graph, queries, k dsl.Value) {
	// The node asks itself like any other, so that all search at once. It asks members that have
	// gone too, so that the answer names them as missing.
	ask := g.Request(m.Peers.Everyone(g), g.Int(0), g.Param(queryTimeout), queries, k)
	reply := ask.Reply(m.Index.Search(g, ask.Data[0], ask.Data[1]))

	ids, owners := g.Collect(reply.Data[0], dsl.Value{})
	distances, _ := g.Collect(reply.Data[1], dsl.Value{})
	byQuery := func(byNode dsl.Value) dsl.Value { return cpu.Reshape(g, cpu.Transpose(g, byNode, 1, 0, 2), 0, -1) }
	nearest, places := cpu.TopK(g, byQuery(distances), k, 1, false)
	g.Answer("ids", cpu.GatherElements(g, byQuery(ids), places, 1))
	g.Answer("distances", nearest)
	g.Answer("owners", g.Pick(owners, cpu.Div(g, places, k)))
	g.Answer("missing", g.Gate(ask.Missing, places))
}
