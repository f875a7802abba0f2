package dsl

import "bbnode/ir"

// Start fires each time that a node of the class starts. The first class that a program starts on is
// the founder's; ops that name no class, and follow from none, belong to it.
func (g *Graph) Start(class string) Value { return g.syscall("Start", ir.Attrs{"class": class}) }

// Interval fires every so many seconds after the trigger; in a loop, until the turn ends.
func (g *Graph) Interval(trigger, seconds Value) Value {
	return g.syscall("Interval", nil, trigger, seconds)
}

// After fires once, so many seconds after the trigger.
func (g *Graph) After(trigger, seconds Value) Value { return g.syscall("After", nil, trigger, seconds) }

// Then goes on in a new execution, so that the slots of the trigger's are given up.
func (g *Graph) Then(trigger Value) Value { return g.syscall("Then", nil, trigger) }

// When gives a trigger for a true condition, and one for a false.
func (g *Graph) When(condition Value) (then, otherwise Value) {
	out := g.Op(ir.DomainSyscall, "When", nil, 2, condition)
	return out[0], out[1]
}

// Gate passes the latest value on each time that the trigger fires.
func (g *Graph) Gate(value, trigger Value) Value { return g.syscall("Gate", nil, value, trigger) }

// Barrier passes its values on together, once all have come.
func (g *Graph) Barrier(values ...Value) []Value {
	return g.Op(ir.DomainSyscall, "Barrier", nil, len(values), values...)
}

// Any passes on the first of its values to come. If one of them was made inside the On that it is
// recorded in, the others do not wait for that On.
func (g *Graph) Any(values ...Value) Value { return g.syscall("Any", nil, values...) }

// Repeat is a recorded loop of executions.
type Repeat struct {
	// Turn fires for each turn, with its Index, from 0, and the State that it was given.
	Turn, Index, State Value
	// Done fires after Break, with its Result.
	Done, Result Value

	graph *Graph
	label string
}

// Repeat begins a loop whose turns may wait and span the network. State is handed from turn to turn,
// and may be left out. For work within one execution, [Graph.Loop] is cheaper.
func (g *Graph) Repeat(trigger, state Value) Repeat {
	r := Repeat{graph: g, label: g.label("loop")}
	if state == (Value{}) {
		state = g.Int(0)
	}
	out := g.Op(ir.DomainSyscall, "Repeat", ir.Attrs{"loop": r.label}, 5, trigger, state)
	r.Turn, r.Index, r.State, r.Done, r.Result = out[0], out[1], out[2], out[3], out[4]
	return r
}

// Next begins the next turn. State is left out if the Repeat has none.
func (r Repeat) Next(trigger, state Value) { r.endTurn("Next", trigger, state) }

// Break ends the loop. Its result has the type of the state.
func (r Repeat) Break(trigger, result Value) { r.endTurn("Break", trigger, result) }

func (r Repeat) endTurn(op string, trigger, state Value) {
	if state == (Value{}) {
		state = r.graph.Int(0)
	}
	r.graph.syscall(op, ir.Attrs{"loop": r.label}, trigger, state)
}

// Rounds is the recorded main loop of a class, which is saved and reported.
type Rounds struct {
	// Begun fires for each round, with its Number, from 1. A resumed node begins after its last.
	Begun, Number Value
	// Finished fires after the last round.
	Finished Value

	graph *Graph
}

// Rounds runs as many rounds as the counts, each a parameter or a constant, add up to.
func (g *Graph) Rounds(class string, counts ...Value) Rounds {
	out := g.Op(ir.DomainSyscall, "Rounds", nil, 3, append([]Value{g.Start(class)}, counts...)...)
	return Rounds{out[0], out[1], out[2], g}
}

// End ends the round, and cuts a checkpoint when the trigger's execution has ended.
func (r Rounds) End(trigger Value) { r.graph.syscall("End", nil, trigger) }

// SkipTo ends the round, with all rounds up to that one counted as finished.
func (r Rounds) SkipTo(number Value) { r.graph.syscall("End", nil, number, number) }

// Retry begins the round again after a pause; this try does not count.
func (r Rounds) Retry(trigger Value) { r.graph.syscall("Retry", nil, trigger) }

// EnterRound says that a node without Rounds works in that round of another class.
func (g *Graph) EnterRound(number Value) { g.syscall("EnterRound", nil, number) }

// LeaveRound says that it has finished its part in that round, and cuts a checkpoint. That leaves out
// the borrowed models: those whose parameters the node is given anew in each round.
func (g *Graph) LeaveRound(number Value, borrowed ...Model) {
	attrs := ir.Attrs{}
	for _, model := range borrowed {
		names, _ := attrs["borrowed"].([]string)
		attrs["borrowed"] = append(names, model.Name)
	}
	g.syscall("LeaveRound", attrs, number)
}

// Progress gives the number of rounds that the node has finished, and whether it is done.
func (g *Graph) Progress() (finished, done Value) {
	out := g.Op(ir.DomainSyscall, "Progress", nil, 2)
	return out[0], out[1]
}

// Save cuts a checkpoint, and fires once that is on disk.
func (g *Graph) Save(trigger Value) Value { return g.syscall("Save", nil, trigger) }

// Done saves the node, which is then done. It goes on serving peers and the host.
func (g *Graph) Done(trigger Value) { g.syscall("Done", nil, trigger) }
