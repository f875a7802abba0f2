// Package programs holds the stock programs, and the modules that they share. Each is an ordinary
// [dsl.Module]: the engine, the wire and the daemon know nothing of them.
package programs

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/dsl"
	"bbnode/ir/suggest"
)

// The parameters that most training programs have.
var (
	Rounds       = ir.Parameter{Name: "rounds", Kind: ir.ParameterInt, Default: 20, Min: 1, Max: 1e9, Doc: "rounds of training"}
	LocalEpochs  = ir.Parameter{Name: "local_epochs", Kind: ir.ParameterInt, Default: 1, Max: 1e6, Doc: "passes over a node's data in each round; 0 passes the model on untrained"}
	EvalEvery    = ir.Parameter{Name: "eval_every", Kind: ir.ParameterInt, Default: 1, Doc: "rounds between evaluations; 0 for the final model only"}
	RoundTimeout = ir.Parameter{Name: "round_timeout", Kind: ir.ParameterDuration, Default: 600, Min: 0.001, Doc: "how long a round waits for a live peer"}
	Sample       = ir.Parameter{Name: "sample", Kind: ir.ParameterInt, Doc: "clients in each round; 0 for all"}
	Quorum       = ir.Parameter{
		Name: "quorum", Kind: ir.ParameterInt, Min: 1, MajorityOf: []string{"sample", "min_peers"}, AtMost: "sample",
		Doc: "fewest replies that make a round; by default a majority of sample, or of min_peers",
	}
)

// MinPeers is the parameter that holds back the first round until so many nodes of the class have joined.
func MinPeers(class string) ir.Parameter {
	return ir.Parameter{Name: "min_peers", Kind: ir.ParameterInt, Default: 2, Min: 1, NodesOf: class, Doc: "data-holding nodes to wait for before round 1"}
}

var cpu dsl.Backend

func stock() []dsl.Module {
	model := dsl.Model{Name: "model", Result: true}
	data := dsl.DataSource{Name: "data", Input: "model", Target: "model"}
	codec := dsl.Codec{Name: "codec"}
	peers := dsl.PeerSelector{Name: "peers"}
	clients := dsl.PeerSelector{Name: "clients", Class: "client"}
	server := dsl.PeerSelector{Name: "server", Class: "server"}
	aggregator := dsl.Aggregator{Name: "aggregator", Model: "model"}
	return []dsl.Module{
		Solo{Model: model, Data: data},
		Gossip{Model: model, Data: data, Aggregator: aggregator, Codec: codec, Peers: peers},
		FedAvg{
			Model: model, Data: data, Codec: codec, Clients: clients, Server: server,
			Aggregator: dsl.Aggregator{Name: "aggregator", Model: "model", Contributors: "quorum"},
		},
		Hierarchical{
			Model: model, Data: data, Codec: codec, Clients: clients, Aggregator: aggregator,
			EdgeAggregator: dsl.Aggregator{Name: "edge_aggregator", Model: "model"},
			Edges:          dsl.PeerSelector{Name: "edges", Class: "edge"},
			Root:           dsl.PeerSelector{Name: "root", Class: "root"},
		},
		Split{
			Lower: dsl.Model{Name: "lower", Result: true}, Upper: dsl.Model{Name: "upper", Result: true},
			Data: dsl.DataSource{Name: "data", Input: "lower", Target: "upper"}, Codec: codec, Clients: clients, Server: server,
			Aggregator: dsl.Aggregator{Name: "aggregator", Model: "lower", Contributors: "quorum"},
		},
		Search{Data: dsl.DataSource{Name: "data"}, Index: dsl.Index{Name: "index"}, Peers: peers},
	}
}

// Names lists the stock programs.
func Names() []string {
	var names []string
	for _, m := range stock() {
		names = append(names, m.Name())
	}
	return names
}

// Build records the stock program of that name.
func Build(name string) (*ir.Model, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, fmt.Errorf("there is no stock program %q%s", name, suggest.Hint(name, Names()))
	}
	return dsl.Build(stock()[i])
}
