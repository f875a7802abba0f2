// Package peerselect holds the components that choose peers from the view of the swarm. The view
// itself is kept by package membership, and package admit decides who may be in it.
package peerselect

import (
	"context"
	"errors"
	"slices"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// Components are the peer selectors. The first is the default.
func Components() []role.Component {
	return []role.Component{
		{
			Role: ir.RolePeerSelector, Name: "uniform",
			Doc:      "Samples uniformly from the live members.",
			Describe: func(role.Binding) (*role.Spec, error) { return spec(uniform{}), nil },
		},
		{
			Role: ir.RolePeerSelector, Name: "ring",
			Doc:      "Takes the live members that follow this node in the order of peer ids.",
			Describe: func(role.Binding) (*role.Spec, error) { return spec(ring{}), nil },
		},
		{
			Role: ir.RolePeerSelector, Name: "static",
			Doc:      "Samples uniformly from those of a fixed list that are live.",
			Settings: func() any { return new(staticSettings) },
			Describe: describeStatic,
		},
	}
}

// spec shares one selector among all who open it, which is safe because none has state.
func spec(selector role.PeerSelector) *role.Spec {
	return &role.Spec{
		Description: catalog.Description{Role: ir.RolePeerSelector},
		Open:        func(context.Context, role.Site) (role.Instance, error) { return selector, nil },
	}
}

type uniform struct{ role.Stateless }

func (uniform) Eligible(role.Member) bool { return true }

func (uniform) Sample(c *role.Call, candidates []role.Member, n int) ir.Peers {
	order := c.Rand.Perm(len(candidates))
	return take(candidates, n, func(i int) int { return order[i] })
}

type ring struct{ uniform }

func (ring) Sample(c *role.Call, candidates []role.Member, n int) ir.Peers {
	next := max(0, slices.IndexFunc(candidates, func(m role.Member) bool { return m.ID > c.Self }))
	return take(candidates, n, func(i int) int { return (next + i) % len(candidates) })
}

// take gives the first n candidates of an order, sorted by id.
func take(candidates []role.Member, n int, order func(int) int) ir.Peers {
	chosen := make(ir.Peers, max(0, min(n, len(candidates))))
	for i := range chosen {
		chosen[i] = candidates[order(i)].ID
	}
	slices.Sort(chosen)
	return chosen
}

type staticSettings struct {
	Peers []string `toml:"peers" doc:"names or peer ids; a node chooses its own name, but cannot choose its id"`
}

type static struct {
	uniform
	listed map[string]bool
}

func describeStatic(b role.Binding) (*role.Spec, error) {
	peers := b.Settings.(*staticSettings).Peers
	if len(peers) == 0 || slices.Contains(peers, "") {
		return nil, &role.SettingError{Key: "peers", Err: errors.New("list at least one name or peer id, and no empty one")}
	}
	selector := static{listed: map[string]bool{}}
	for _, p := range peers {
		selector.listed[p] = true
	}
	return spec(selector), nil
}

func (s static) Eligible(m role.Member) bool { return s.listed[m.Name] || s.listed[string(m.ID)] }
