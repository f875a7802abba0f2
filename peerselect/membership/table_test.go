package membership_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"bbnode/ir"
	"bbnode/peerselect/membership"
)

func version(counter uint64) membership.Version {
	return membership.Version{Incarnation: 1, Counter: counter}
}

func Example() {
	var table membership.Table[string]
	table.Observe("a", version(1), membership.Alive, "ann")
	table.Heard("a")
	table.Changes()
	for now := time.Second; now <= 15*time.Second; now += time.Second {
		table.Tick(now)
		for _, change := range table.Changes() {
			fmt.Println(now, change.ID, change.To)
		}
	}
	// Output:
	// 6s a suspect
	// 12s a lost
}

// A transcript is about one member that begins alive at version 1. A step is an event with its
// number, or the health that the member must have by then.
func TestTranscripts(t *testing.T) {
	for name, transcript := range map[string]string{
		"a member without a link is not timed out": "wait 600, alive",
		"silence":                        "heard, wait 5, alive, heard, wait 11, suspect, wait 1, lost, wait 17, present, wait 1, absent",
		"a suspect speaks":               "heard, wait 11, suspect, heard, alive, wait 5, alive",
		"a dead process":                 "heard, broken, suspect, unreachable, lost, wait 29, present, wait 1, absent",
		"a link is made again":           "heard, broken, heard, alive, released, unreachable, suspect",
		"a released link":                "heard, released, wait 600, alive",
		"a goodbye":                      "heard, goodbye 2, left, absent, heard, broken, unreachable, announce 1, left, announce 3, alive",
		"a link outweighs a doubt":       "heard, doubt 1, unreachable, alive",
		"a doubt is refuted":             "doubt 1, suspect, wait 5, announce 2, alive, doubt 1, wait 60, alive",
		"a doubt stands":                 "doubt 1, wait 6, lost, announce 1, lost",
		"last words come after a doubt":  "doubt 2, announce 2, suspect, wait 6, lost, announce 3, alive",
		"a doubt about the far future":   "doubt 1000, suspect, announce 2, alive",
		"a list does not raise the dead": "doubt 1, wait 6, listed-lost 5, lost, announce 5, lost, announce 6, alive",
		"a list only casts doubt":        "listed-lost 2, suspect, announce 3, alive",
		"a partition heals":              "heard, wait 60, lost, heard, alive",
		"this node sleeps":               "heard, sleep 3600, alive, wait 4, alive, wait 1, suspect, sleep 3600, suspect",
	} {
		var table membership.Table[struct{}]
		var now time.Duration
		observe := func(health membership.Health) func(uint64) {
			return func(n uint64) { table.Observe("a", version(n), health, struct{}{}) }
		}
		withNumber := map[string]func(uint64){
			"announce": observe(membership.Alive), "goodbye": observe(membership.Left), "listed-lost": observe(membership.Lost),
			"doubt": func(n uint64) { table.Doubt("a", version(n)) },
			"wait": func(seconds uint64) {
				for range 4 * seconds {
					now += time.Second / 4
					table.Tick(now)
				}
			},
			"sleep": func(seconds uint64) {
				if now += time.Duration(seconds) * time.Second; !table.Tick(now) {
					t.Errorf("%s: the stall went unnoticed", name)
				}
			},
		}
		plain := map[string]func(ir.PeerID){"heard": table.Heard, "broken": table.Broken, "released": table.Released, "unreachable": table.Unreachable}
		withNumber["announce"](1)
		for i, step := range strings.Split(transcript, ", ") {
			var word string
			var n uint64
			_, _ = fmt.Sscan(step, &word, &n)
			m := table.Get("a")
			switch presence := map[bool]string{true: "absent", false: "present"}[table.Absent(m)]; {
			case withNumber[word] != nil:
				withNumber[word](n)
			case plain[word] != nil:
				plain[word]("a")
			case word != m.Health.String() && word != presence:
				t.Errorf("%s: at step %d the member is %v and %s, not %s", name, i+1, m.Health, presence, word)
			}
		}
	}
}

func id(i int) ir.PeerID { return ir.PeerID(fmt.Sprintf("peer%05d", i)) }

func TestFullTableForgetsOnlyTheGone(t *testing.T) {
	var table membership.Table[int]
	for i := range membership.MaxMembers {
		table.Observe(id(i), version(1), membership.Alive, i)
	}
	if table.Observe("new", version(1), membership.Alive, 0) {
		t.Error("a full table grew")
	}
	table.Observe(id(7), version(2), membership.Left, 7)
	if !table.Observe("new", version(1), membership.Alive, 0) || table.Get(id(7)) != nil {
		t.Error("the departed member did not make room")
	}
}

func TestNeighboursAreMutualFewAndConnected(t *testing.T) {
	for _, n := range []int{2, membership.FullMesh, membership.FullMesh + 1, 100, 500} {
		graph := map[ir.PeerID][]ir.PeerID{}
		for self := range n {
			var table membership.Table[int]
			for other := range n {
				if other != self {
					table.Observe(id(other), version(1), membership.Alive, other)
				}
			}
			graph[id(self)] = table.Neighbours(id(self))
		}
		reached := []ir.PeerID{id(0)}
		for i := 0; i < len(reached); i++ {
			neighbours := graph[reached[i]]
			if len(neighbours) > 20 || n <= membership.FullMesh && len(neighbours) != n-1 {
				t.Errorf("of %d, %s has %d neighbours", n, reached[i], len(neighbours))
			}
			for _, other := range neighbours {
				if !slices.Contains(graph[other], reached[i]) {
					t.Errorf("of %d, %s and %s disagree", n, reached[i], other)
				}
				if !slices.Contains(reached, other) {
					reached = append(reached, other)
				}
			}
		}
		if len(reached) != n {
			t.Errorf("only %d of %d are connected", len(reached), n)
		}
	}
}
