package suggest_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"bbnode/ir/suggest"
)

func TestNearest(t *testing.T) {
	names := []string{"rounds", "seed", "batch_size", "lr"}
	for word, want := range map[string]string{
		"round": "rounds", "ROUNDS": "rounds", "sede": "seed", "batchsize": "batch_size", "rl": "lr",
		"momentum": "", "": "", "x": "", strings.Repeat("rounds", 100): "",
	} {
		if got := suggest.Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func ExampleHint() {
	fmt.Println(`there is no program "gosip"` + suggest.Hint("gosip", []string{"fedavg", "gossip"}))
	// Output: there is no program "gosip" (did you mean "gossip"?)
}

func ExampleFew() {
	classes := []string{"root", "edge", "client"}
	fmt.Println(suggest.Few(classes, 3, strconv.Quote))
	fmt.Println(suggest.Few(classes, 1, strconv.Quote))
	// Output:
	// "root", "edge", "client"
	// "root" and 2 more
}
