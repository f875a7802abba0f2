package cli_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"bbnode/cmd/bbnode/cli"
	"bbnode/engine/role"
	"bbnode/ir"
)

// leaders is a peer selector that prefers the members that have finished the most rounds.
type leaders struct{ role.Stateless }

func (leaders) Eligible(role.Member) bool { return true }

func (leaders) Sample(_ *role.Call, candidates []role.Member, n int) (chosen ir.Peers) {
	byLead := slices.SortedStableFunc(slices.Values(candidates), func(a, b role.Member) int { return cmp.Compare(b.Round, a.Round) })
	for _, member := range byLead[:min(n, len(byLead))] {
		chosen = append(chosen, member.ID)
	}
	return chosen
}

var component = role.Component{
	Role: ir.RolePeerSelector, Name: "leaders",
	Describe: func(role.Binding) (*role.Spec, error) {
		return &role.Spec{Open: func(context.Context, role.Site) (role.Instance, error) { return leaders{}, nil }}, nil
	},
}

// A program's main function gets every command, and its jobs may say `use = "leaders"`.
func ExampleMain() {
	cli.Main(component)
}

func ExampleRun() {
	arguments := []string{"compile", "../../../configs/gossip.toml", "--set", "peers.use=leaders"}
	fmt.Println("with the component:", cli.Run(context.Background(), arguments, io.Discard, os.Stdout, component))
	fmt.Println("without it:", cli.Run(context.Background(), arguments, io.Discard, io.Discard))
	// Output:
	// with the component: 0
	// without it: 1
}
