package catalog

import (
	"errors"
	"fmt"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

func init() {
	declare(inDomain(ir.DomainSyscall, eventOps()...)...)
	declare(inDomain(ir.DomainSyscall, flowOps()...)...)
	declare(inDomain(ir.DomainSyscall, joinOps()...)...)
	declare(inDomain(ir.DomainSyscall, stateOps()...)...)
	declare(inDomain(ir.DomainSyscall, valueOps()...)...)
}

func resumes(name string) Port { return Port{Name: name, Type: aTrigger, Event: ir.EventResume} }

func requiredText(name string) Attr { return Attr{Name: name, Default: "", Required: true} }

func eventOps() []*Op {
	class := Attr{Name: "class", Default: ""}
	return []*Op{
		{
			Name: "Start", Doc: "Fires each time that a node of the class starts, after its bootstrap.",
			Outputs: []Port{{Name: "started", Type: aTrigger, Event: ir.EventStart}}, Attrs: []Attr{class},
		},
		{
			Name: "Interval", Doc: "Fires every `seconds`; in a loop, until the turn ends. A tick is left out while the one before it is being handled.",
			Inputs:  []Port{triggerPort, {Name: "seconds", Type: aReal}},
			Outputs: []Port{{Name: "tick", Type: aTrigger, Event: ir.EventTick}},
		},
		{
			Name: "After", Doc: "Fires once, `seconds` later.",
			Inputs: []Port{triggerPort, {Name: "seconds", Type: aReal}}, Outputs: []Port{resumes("elapsed")},
		},
		{
			Name: "HostInput", Doc: "Fires with the values that the host gives to a port. A default is the text of a number, or empty.",
			Outputs: []Port{{Name: "values", Event: ir.EventHost, Variadic: true}},
			Attrs:   []Attr{requiredText("port"), class, {Name: "fields", Default: []string{}, Required: true}, {Name: "defaults", Default: []string{}}},
		},
		{
			Name: "HostOutput", Doc: "Gives a value to the host call that is being served; outside one it is an event.",
			Inputs: []Port{{Name: "value"}}, Outputs: []Port{handlePort}, Attrs: []Attr{requiredText("name")},
		},
		{
			Name: "Metric", Doc: "Reports a number, or named numbers with `name` as their prefix. With a weight it reports the round's weighted mean.",
			Inputs: []Port{{Name: "value"}, {Name: "weight", Type: aCount, Optional: true}}, Outputs: []Port{handlePort},
			Attrs: []Attr{requiredText("name")}, Relations: ruledBy(checkMetric),
		},
		{
			Name: "Emit", Doc: "Adds an event to the node's log.",
			Inputs: []Port{{Name: "value", Optional: true}}, Outputs: []Port{handlePort}, Attrs: []Attr{requiredText("text")},
		},
	}
}

func checkMetric(s Site) error {
	t := s.In(0)
	several := slices.ContainsFunc(t.Shape, func(d ir.Dim) bool { return d.Known() && d.Size != 1 })
	if several || !t.IsTensor() && t.Kind != ir.KindParams && t.Kind != ir.KindAny {
		return errors.New("a metric is one number, or named numbers; reduce the value, or Emit it")
	}
	return nil
}

func flowOps() []*Op {
	loop := []Attr{requiredText("loop")}
	state := Port{Name: "state", Kept: true}
	number := Port{Name: "number", Type: aCount}
	return []*Op{
		{
			Name: "When", Doc: "Fires `then` on a true condition, and `otherwise` on a false one.",
			Inputs:  []Port{{Name: "condition", Type: aFlag}},
			Outputs: []Port{{Name: "then", Type: aTrigger}, {Name: "otherwise", Type: aTrigger, Optional: true}},
		},
		{
			Name: "Then", Doc: "Goes on in a new execution, so that the slots of this one are given up.",
			Inputs: []Port{triggerPort}, Outputs: []Port{resumes("resumed")},
		},
		{
			Name: "Repeat", Doc: "Begins a loop of executions, which may wait and span the network. Each turn ends with Next or Break.",
			Inputs: []Port{triggerPort, state}, Attrs: loop, State: Writes,
			Outputs: []Port{
				{Name: "turn", Type: aTrigger, Event: ir.EventTurn}, {Name: "index", Type: aCount, Event: ir.EventTurn},
				{Name: "state", Kept: true, Event: ir.EventTurn},
				{Name: "done", Type: aTrigger, Event: ir.EventExit}, {Name: "result", Kept: true, Event: ir.EventExit},
			},
		},
		{Name: "Next", Doc: "Begins the next turn of a Repeat.", Inputs: []Port{triggerPort, state}, Outputs: []Port{handlePort}, Attrs: loop, State: Writes},
		{Name: "Break", Doc: "Ends a Repeat.", Inputs: []Port{triggerPort, state}, Outputs: []Port{handlePort}, Attrs: loop, State: Writes},
		{
			Name: "Rounds", Doc: "A Repeat that is saved and reported, of as many turns as its counts add up to. Rounds are numbered from 1.",
			Inputs: []Port{triggerPort, {Name: "counts", Type: aCount, Variadic: true}},
			Outputs: []Port{
				{Name: "begun", Type: aTrigger, Event: ir.EventTurn}, {Name: "number", Type: aCount, Event: ir.EventTurn},
				{Name: "finished", Type: aTrigger, Event: ir.EventExit},
			},
		},
		{
			Name: "End", Doc: "Ends the round and cuts a checkpoint. With a number, all rounds up to that one count as finished.",
			Inputs: []Port{triggerPort, {Name: "number", Type: aCount, Optional: true}}, Outputs: []Port{handlePort},
		},
		{Name: "Retry", Doc: "Begins the round again, after a pause that grows; this try does not count.", Inputs: []Port{triggerPort}, Outputs: []Port{handlePort}},
		{Name: "EnterRound", Doc: "Says that the node works in that round of another class.", Inputs: []Port{number}, Outputs: []Port{handlePort}},
		{
			Name: "LeaveRound", Doc: "Says that the node has finished its part in that round of another class, and cuts a checkpoint without the `borrowed` slots.",
			Inputs: []Port{number}, Outputs: []Port{handlePort}, Attrs: []Attr{{Name: "borrowed", Default: []string{}}},
		},
		{
			Name: "Progress", Doc: "The number of rounds that the node has finished, and whether it is done.",
			Outputs: []Port{{Name: "finished", Type: aCount}, {Name: "done", Type: aFlag}},
		},
		{Name: "Done", Doc: "Saves the node, which is then done. It goes on serving peers and the host.", Inputs: []Port{triggerPort}, Outputs: []Port{handlePort}},
	}
}

func joinOps() []*Op {
	return []*Op{
		{
			Name: "Gate", Doc: "Passes the latest value on each time that the trigger fires.",
			Inputs: []Port{{Name: "value"}, triggerPort}, Outputs: []Port{{Name: "passed"}},
			Relations: []Relation{typeOfFirst},
		},
		{
			Name: "Barrier", Doc: "Passes its values on together, once all have come.",
			Inputs: []Port{{Name: "values", Variadic: true}}, Outputs: []Port{{Name: "passed", Variadic: true}},
			Relations: ruledBy(func(s Site) error { return carryOver(s, 0, 0) }),
		},
		{
			Name: "Any", Doc: "Passes on the first of its values to come: once for the execution that they all follow from, or each time if there is none.",
			Inputs: []Port{{Name: "values", Variadic: true}}, Outputs: []Port{{Name: "first"}},
			Relations: []Relation{typeOfFirst},
		},
		{
			Name: "Collect", Doc: "At a request's close, stacks `own` and the tensor of each reply, and names the node behind each.",
			Inputs:  []Port{{Name: "reply", Type: ir.Type{Kind: ir.KindTensor}}, {Name: "own", Optional: true}},
			Outputs: []Port{{Name: "stacked"}, {Name: "owners", Type: aPeers}}, Relations: ruledBy(stackReplies),
		},
		{
			Name: "Arrive", Doc: "Hands a value to a join in another handler. Only the compiler makes it.",
			Inputs: []Port{{Name: "value"}}, Attrs: []Attr{requiredText("join"), requiredText("op"), {Name: "port", Default: int64(0)}},
		},
	}
}

func stackReplies(s Site) error {
	reply := s.In(0)
	stacked := ir.TensorType(reply.Elem, nil)
	if reply.Shape != nil {
		stacked.Shape = append(ir.Dims(-1), reply.Shape...)
	}
	if err := s.RefineIn(1, ir.TensorType(reply.Elem, reply.Shape)); err != nil {
		return err
	}
	return s.RefineOut(0, stacked)
}

func stateOps() []*Op {
	cell := []Attr{requiredText("cell"), switchAttr("transient")}
	return []*Op{
		{
			Name: "Hold", Doc: "Keeps a value in a cell. Checkpoints hold it unless it is transient.",
			Inputs: []Port{{Name: "value", Kept: true}}, Outputs: []Port{handlePort}, Attrs: cell, State: Writes,
		},
		{Name: "Held", Doc: "The value in a cell. It does not fire while there is none.", Outputs: []Port{{Name: "value", Kept: true}}, Attrs: cell, State: Reads},
		{Name: "Save", Doc: "Cuts a checkpoint, and fires once that is on disk.", Inputs: []Port{triggerPort}, Outputs: []Port{resumes("saved")}},
	}
}

func valueOps() []*Op {
	return []*Op{
		{Name: "Parameter", Doc: "The job's value of a parameter; a duration is in seconds.", Outputs: []Port{{Name: "value"}}, Attrs: []Attr{requiredText("name")}},
		{
			Name: "Bundle", Doc: "Makes one value of several.",
			Inputs: []Port{{Name: "parts", Variadic: true}}, Outputs: []Port{{Name: "bundle"}}, Relations: ruledBy(bundleParts),
		},
		{
			Name: "Unbundle", Doc: "Takes a bundle apart.",
			Inputs:  []Port{{Name: "bundle", Type: ir.Type{Kind: ir.KindBundle}}},
			Outputs: []Port{{Name: "parts", Variadic: true}}, Relations: ruledBy(unbundleParts),
		},
		{Name: "Clock", Doc: "The time at which the execution began, in seconds on the node's own clock.", Outputs: []Port{{Name: "seconds", Type: aReal}}},
		{
			Name: "Random", Doc: "Numbers from the node's seeded stream: uniform from 0 to 1, or standard normal.",
			Outputs: []Port{{Name: "numbers"}}, Attrs: []Attr{{Name: "shape", Default: []int64{}}, switchAttr("normal")},
			Relations: ruledBy(func(s Site) error {
				shape := RandomShape(s.Node())
				if size, err := tensor.ByteSize(tensor.F32, shape); err != nil || size > maxRandomBytes {
					return fmt.Errorf("the shape %v is negative or takes more than %d bytes", shape, maxRandomBytes)
				}
				return s.RefineOut(0, ir.TensorType(tensor.F32, ir.Dims(shape...)))
			}),
		},
		{Name: "Self", Doc: "The node itself.", Outputs: []Port{{Name: "peer", Type: aPeer}}},
		{Name: "Count", Doc: "The number of peers in a list.", Inputs: []Port{{Name: "peers", Type: aPeers}}, Outputs: []Port{{Name: "count", Type: aCount}}},
		{
			Name: "Pick", Doc: "The peer at each index, in row-major order.",
			Inputs:  []Port{{Name: "peers", Type: aPeers}, {Name: "indices", Type: ir.TensorType(tensor.I64, nil)}},
			Outputs: []Port{{Name: "picked", Type: aPeers}},
		},
	}
}

const maxRandomBytes = 1 << 30

// RandomShape is the shape of the numbers that a Random node gives.
func RandomShape(n *ir.Node) []int { return tensor.ConvertInts[int](ir.Attr[[]int64](n, "shape", nil)) }

func bundleParts(s Site) error {
	fields := make([]ir.Field, len(s.Node().Inputs))
	for i := range fields {
		fields[i].Type = s.In(i)
	}
	return s.RefineOut(0, ir.Type{Kind: ir.KindBundle, Fields: fields})
}

func unbundleParts(s Site) error {
	fields := s.In(0).Fields
	if want := len(s.Node().Outputs); fields != nil && len(fields) != want {
		return fmt.Errorf("the bundle has %d parts, not %d", len(fields), want)
	}
	for i, field := range fields {
		if err := s.RefineOut(i, field.Type); err != nil {
			return err
		}
	}
	return nil
}
