package engine

import (
	"fmt"
	"slices"

	"bbnode/engine/eval"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/catalog"
)

// installed is a partition that is ready to run.
type installed struct {
	*ir.Partition
	handlers []*handler
	byEvent  map[eventKey]*handler
	// sources are the ops that have events, by name. senders are those that send, by edge.
	sources map[string]*ir.Node
	senders map[uint32]*ir.Node
	cells   map[string]*cell
	// awaits is set if the class waits for members anywhere; until then it does not count as running.
	awaits bool
	// open are the loops, with the empty key for Rounds, that a handler outside their turns may go on with.
	open map[string]bool
}

type eventKey struct {
	source string
	event  ir.Event
}

type handler struct {
	*ir.Handler
	index int
	plan  *eval.Plan
	locks uint64
	// hasData is set if what arrives is another node's data.
	hasData bool
	// fired counts its executions, each of which has its own part of the random stream.
	fired int64
}

// cell is guarded by its lock, like a slot.
type cell struct {
	value     ir.Value
	transient bool
}

func install(config Config, partition *ir.Partition) (*installed, error) {
	code := &installed{
		Partition: partition, byEvent: map[eventKey]*handler{}, sources: map[string]*ir.Node{},
		senders: map[uint32]*ir.Node{}, cells: map[string]*cell{}, open: map[string]bool{},
	}
	for _, slot := range partition.Slots {
		if err := checkRole(slot, config.Slots[slot.Name]); err != nil {
			return nil, err
		}
	}
	for _, n := range partition.Graph.Nodes {
		if n.Domain != "" {
			code.sources[n.Name] = n
		}
		code.awaits = code.awaits || n.Is(ir.RolePeerSelector.Domain(), "Await")
		if _, sends := catalog.SenderOf(n); sends {
			for _, edge := range edgesOf(n) {
				code.senders[uint32(edge)] = n
			}
		}
	}

	var locks []string
	for i, compiled := range partition.Handlers {
		plan, err := eval.Compile(compiled.Graph, func(n *ir.Node) (eval.Kernel, error) { return code.bind(config, n) })
		if err != nil {
			return nil, fmt.Errorf("cannot install %s: %w", compiled.Name, err)
		}
		h := &handler{Handler: compiled, index: i, plan: plan}
		for _, name := range compiled.Locks {
			if !slices.Contains(locks, name) {
				locks = append(locks, name)
			}
			h.locks |= 1 << slices.Index(locks, name)
		}
		code.handlers = append(code.handlers, h)
		code.byEvent[eventKey{h.Source, h.Event}] = h
		code.findOpenLoops(h)
	}
	for _, edge := range config.Program.Edges {
		if edge.To == partition.Class && edge.Data {
			code.handlers[edge.Handler].hasData = true
		}
	}
	return code, nil
}

func (code *installed) bind(config Config, n *ir.Node) (eval.Kernel, error) {
	switch {
	case n.Domain == "":
		return config.Backend(n)
	case isAction(n):
		return actionKernel(n), nil
	case n.Domain == ir.DomainSyscall:
		return code.syscallKernel(n)
	}
	slot := *config.Program.Slot(n.Meta[ir.MetaSlot])
	return roleKernel(n, slot, config.Slots[slot.Name], config.Program.Types)
}

func (code *installed) handlerOf(source string, event ir.Event) *handler {
	return code.byEvent[eventKey{source, event}]
}

func (code *installed) findOpenLoops(h *handler) {
	var within []string
	for a := h; ; a = code.handlers[a.Parent] {
		if a.Event == ir.EventTurn {
			within = append(within, catalog.KeptBy(code.sources[a.Source]))
		}
		if a.Parent < 0 {
			break
		}
	}
	for _, top := range h.Graph.Nodes {
		top.Walk(func(n *ir.Node) {
			endsTurn := n.Domain == ir.DomainSyscall && slices.Contains([]string{"Next", "Break", "End", "Retry"}, n.Op)
			if endsTurn && !slices.Contains(within, catalog.KeptBy(n)) {
				code.open[catalog.KeptBy(n)] = true
			}
		})
	}
}

func edgesOf(n *ir.Node) []int64 { return ir.Attr[[]int64](n, "edges", nil) }

func checkRole(slot ir.Slot, instance role.Instance) error {
	var ok bool
	switch slot.Role {
	case ir.RoleModel:
		_, ok = instance.(role.Model)
	case ir.RoleAggregator:
		_, ok = instance.(role.Aggregator)
	case ir.RoleDataSource:
		_, ok = instance.(role.DataSource)
	case ir.RoleCodec:
		_, ok = instance.(role.Codec)
	case ir.RoleIndex:
		_, ok = instance.(role.Index)
	case ir.RolePeerSelector:
		_, ok = instance.(role.PeerSelector)
	default:
		_, ok = instance.(role.Protocol)
	}
	if !ok {
		return fmt.Errorf("the slot %q holds %T, which does not implement the role %s", slot.Name, instance, slot.Role)
	}
	return nil
}
