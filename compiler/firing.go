package compiler

import (
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
)

// checkFiring refuses ops that can never fire, and loops that can never go on.
func checkFiring(u *unit) {
	u.checkBranches()
	u.checkClasses()
	for _, class := range u.places.classes {
		u.checkCounterparts(class)
	}
}

// branch is one of two outputs of which an execution has exactly one.
type branch struct {
	of   *ir.Node
	side int
}

func (u *unit) checkBranches() {
	taken := map[string][]branch{}
	for _, n := range u.graph.Nodes {
		var own []branch
		if !isSyscall(n, "Any") && u.places.runsIn[n] != nil {
			own = u.branchesOf(n, taken)
		}
		first := firstBranch(n)
		for i, name := range n.Outputs {
			if h := u.places.home[name]; h != nil && h.parent == nil && h.arrivals != nil && u.places.arrivesIn[n] == h {
				continue // another node's execution, which has taken no branch yet
			}
			if side := i - first; first >= 0 && (side == 0 || side == 1) {
				taken[name] = append(slices.Clip(own), branch{n, side})
			} else if own != nil {
				taken[name] = own
			}
		}
	}
}

func (u *unit) branchesOf(n *ir.Node, taken map[string][]branch) []branch {
	var own []branch
	var both *ir.Node
	eachRead(n, func(name string) {
		for _, b := range taken[name] {
			if slices.Contains(own, branch{b.of, 1 - b.side}) {
				both = b.of
			} else if !slices.Contains(own, b) {
				own = append(own[max(0, len(own)+1-maxBranches):], b)
			}
		}
	})
	if both != nil {
		u.blame(n, "it can never fire, because it follows from both outcomes of %s; join them with Any", both.Where())
	}
	return own
}

// firstBranch is the first of n's two outputs that exclude each other, or -1.
func firstBranch(n *ir.Node) int {
	const metPort = 2
	switch {
	case isSyscall(n, "When"):
		return 0
	case n.Is(ir.DomainWire, "Request"):
		return metPort
	}
	return -1
}

func (u *unit) checkClasses() {
	classes := u.places.classes
	if slices.Contains(classes, ir.ClassRelay) {
		u.errs = append(u.errs, fmt.Errorf("the class %s runs no ops; give the class of %s another name", ir.ClassRelay, u.out.Name))
	}
	for _, slot := range u.out.Slots {
		if slot.Class != "" && !slices.Contains(classes, slot.Class) {
			u.errs = append(u.errs, fmt.Errorf("the slot %q chooses from the class %q%s, on which nothing runs; Start it, or send to it",
				slot.Name, slot.Class, suggest.Hint(slot.Class, classes)))
		}
	}
}

// checkCounterparts looks, within one class, for the op that each op relies on.
func (u *unit) checkCounterparts(class string) {
	var nodes []*ir.Node
	has := map[[2]string]bool{}
	read := map[string]bool{}
	for _, top := range u.graph.Nodes {
		if !slices.ContainsFunc(u.places.runsIn[top], func(h *handler) bool { return h.class == class }) {
			continue
		}
		eachRead(top, func(name string) {
			if from := u.places.producer[name]; from != nil && isSyscall(from, "Repeat") {
				read[name] = true
			}
		})
		top.Walk(func(n *ir.Node) {
			if n.Domain != ir.DomainSyscall {
				return
			}
			key := [2]string{n.Op, catalog.KeptBy(n)}
			if n.Op == "Rounds" && has[key] {
				u.blame(n, "the class %s has Rounds already; use Repeat for an inner loop", class)
			}
			nodes, has[key] = append(nodes, n), true
		})
	}

	const donePort = 3
	for _, n := range nodes {
		lacks := func(op string) bool { return !has[[2]string{op, catalog.KeptBy(n)}] }
		switch {
		case isSyscall(n, "End", "Retry") && lacks("Rounds"):
			u.blame(n, "it runs on %s, which has no Rounds; call it from a handler of the class that has", class)
		case isSyscall(n, "EnterRound", "LeaveRound") && !lacks("Rounds"):
			u.blame(n, "it runs on %s, which has Rounds of its own; use SkipTo", class)
		case isSyscall(n, "Rounds") && lacks("End"):
			u.blame(n, "its second round can never begin, because nothing on %s ends the first; call End", class)
		case isSyscall(n, "Next", "Break") && lacks("Repeat"):
			u.blame(n, "it runs on %s, but its Repeat is on another class; send a message back first", class)
		case isSyscall(n, "Repeat") && lacks("Break") && slices.ContainsFunc(n.Outputs[donePort:], func(name string) bool { return read[name] }):
			u.blame(n, "what follows its Done can never fire, because nothing ends the loop; call Break")
		case isSyscall(n, "Held") && lacks("Hold"):
			u.blame(n, "it can never fire, because nothing on %s is put in the %s; each node has its own, so Send the value", class, catalog.KeptBy(n))
		}
	}
}
