package compiler

import (
	"slices"

	"bbnode/ir"
)

// placeBootstrap gives each class the bootstrap ops on the slots and cells that its body uses, the
// ops that follow from them, and the ops that all those need. The founder's class also runs what concerns no class.
func (u *unit) placeBootstrap() {
	users := map[string][]string{}
	for _, n := range u.graph.Nodes[u.bootstrapOps:] {
		used, _ := u.stateOf(n)
		for _, keeper := range used {
			for _, class := range u.places.classesOf(n) {
				if !slices.Contains(users[keeper], class) {
					users[keeper] = append(users[keeper], class)
				}
			}
		}
	}
	for i, class := range slices.Backward(u.places.classes) {
		u.placeBootstrapOn(class, i == 0, users)
	}
	for _, n := range u.graph.Nodes[:u.bootstrapOps] {
		if u.places.runsIn[n] == nil {
			u.blame(n, "it can never fire, because no one class uses all the slots and cells that it and its inputs need; Send the value in the body")
		}
	}
}

func (u *unit) placeBootstrapOn(class string, founder bool, users map[string][]string) {
	var possible []*ir.Node
	made, concerns := map[string]*ir.Node{}, map[*ir.Node]bool{}
	for _, n := range u.graph.Nodes[:u.bootstrapOps] {
		can := true
		eachRead(n, func(name string) { can, concerns[n] = can && made[name] != nil, concerns[n] || concerns[made[name]] })
		used, _ := u.stateOf(n)
		for _, keeper := range used {
			own := slices.Contains(users[keeper], class)
			can, concerns[n] = can && (own || users[keeper] == nil), concerns[n] || own
		}
		if can {
			possible = append(possible, n)
			for _, name := range n.Outputs {
				made[name] = n
			}
		}
	}

	var h *handler
	needed := map[string]bool{}
	for _, n := range slices.Backward(possible) {
		leftOver := founder && u.places.runsIn[n] == nil
		if concerns[n] || leftOver || slices.ContainsFunc(n.Outputs, func(name string) bool { return needed[name] }) {
			if h == nil {
				h = u.places.newHandler(class, ir.EventBootstrap, nil, nil)
			}
			u.places.runsIn[n] = append(u.places.runsIn[n], h)
			eachRead(n, func(name string) { needed[name] = true })
		}
	}
}
