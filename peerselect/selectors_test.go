package peerselect_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/peerselect"
)

var members = []role.Member{{ID: "a", Name: "ann"}, {ID: "b", Name: "bob"}, {ID: "d", Name: "dan"}, {ID: "e", Name: "eve"}}

func open(name string, peers ...string) (role.PeerSelector, error) {
	components := peerselect.Components()
	component := components[slices.IndexFunc(components, func(c role.Component) bool { return c.Name == name })]
	var binding role.Binding
	if component.Settings != nil {
		binding.Settings = component.Settings()
		reflect.ValueOf(binding.Settings).Elem().FieldByName("Peers").Set(reflect.ValueOf(peers))
	}
	spec, err := component.Describe(binding)
	if err != nil {
		return nil, err
	}
	instance, err := spec.Open(context.Background(), role.Site{})
	return instance.(role.PeerSelector), err
}

func Example() {
	ring, _ := open("ring")
	fmt.Println(ring.Sample(&role.Call{Self: "c"}, members, 1))
	fmt.Println(ring.Sample(&role.Call{Self: "c"}, members, 3))
	fmt.Println(ring.Sample(&role.Call{Self: "f"}, members, 1))
	// Output:
	// [d]
	// [a d e]
	// [a]
}

func TestEverySelectorGivesAtMostTheCandidates(t *testing.T) {
	call := &role.Call{Self: "c", Rand: rand.New(rand.NewPCG(1, 1))}
	for _, component := range peerselect.Components() {
		selector, err := open(component.Name, "a")
		if err != nil {
			t.Fatal(err)
		}
		if got := selector.Sample(call, members, 9); !slices.Equal(got, ir.Peers{"a", "b", "d", "e"}) {
			t.Errorf("%s chose %v of all", component.Name, got)
		}
		if got := selector.Sample(call, nil, 2); len(got) > 0 {
			t.Errorf("%s chose %v of none", component.Name, got)
		}
	}
}

func TestUniformChoosesEveryPairEquallyOften(t *testing.T) {
	uniform, _ := open("uniform")
	call := &role.Call{Rand: rand.New(rand.NewPCG(1, 2))}
	counts := map[string]int{}
	for range 6000 {
		counts[fmt.Sprint(uniform.Sample(call, members, 2))]++
	}
	for pair, n := range counts {
		if len(counts) != 6 || n < 900 || n > 1100 {
			t.Errorf("%s, one of %d pairs, came %d times", pair, len(counts), n)
		}
	}
}

func TestStaticGoesByNameOrID(t *testing.T) {
	static, _ := open("static", "ann", "e")
	for i, want := range []bool{true, false, false, true} {
		if static.Eligible(members[i]) != want {
			t.Errorf("%v: eligible is not %v", members[i], want)
		}
	}
	if _, err := open("static"); !errors.As(err, new(*role.SettingError)) {
		t.Errorf("an empty list gave %v", err)
	}
}
