package engine

import (
	"testing"

	"bbnode/engine/role"
	"bbnode/ir"
)

func TestNamesakesAreToldApartByID(t *testing.T) {
	v := view{members: []role.Member{{ID: "a", Name: "host"}, {ID: "b", Name: "north"}}, lost: []role.Member{{ID: "c", Name: "host"}}}
	for id, want := range map[ir.PeerID]string{"a": "a", "b": "north", "c": "c"} {
		if got := v.name(id); got != want {
			t.Errorf("%s is called %q, want %q", id, got, want)
		}
	}
}
