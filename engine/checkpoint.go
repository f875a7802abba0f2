package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// cut is the work of taking a checkpoint, which runs as an execution that has all slots and cells.
type cut struct {
	checkpoint *ir.Checkpoint
	slots      map[string]role.Instance
	cells      map[string]*cell
	fired      *tensor.Tensor
	// borrowed are slots that are left out.
	borrowed []string
	// then runs before the checkpoint is given its round and metrics.
	then func()
}

// cutCheckpoint asks for a checkpoint, which is taken before anything else runs on a slot.
func (e *Engine) cutCheckpoint(awaited bool, then func()) *cut {
	e.progress.cuts++
	c := &cut{
		checkpoint: &ir.Checkpoint{ID: e.progress.cuts, Awaited: awaited, Done: e.progress.ending},
		slots:      e.config.Slots, cells: e.code.cells, then: then,
	}
	e.queue.urgent = append(e.queue.urgent, &Execution{scope: newScope(nil, nil), locks: ^uint64(0), cut: c})
	return c
}

// take lays the engine's state out as a bundle: the firings of each handler, then a name and a value
// for each cell.
func (c *cut) take() {
	c.checkpoint.Slots = map[string]ir.Value{}
	for name, instance := range c.slots {
		if slices.Contains(c.borrowed, name) {
			continue
		}
		if state := instance.State(); state != nil {
			c.checkpoint.Slots[name] = state
		}
	}
	own := ir.Bundle{c.fired}
	for _, name := range slices.Sorted(maps.Keys(c.cells)) {
		if cell := c.cells[name]; cell.value != nil && !cell.transient {
			own = append(own, ir.Bytes(name), cell.value)
		}
	}
	c.checkpoint.Engine = own
}

func (code *installed) firings() *tensor.Tensor {
	fired := make([]int64, len(code.handlers))
	for i, h := range code.handlers {
		fired[i] = h.fired
	}
	return tensor.Vector(fired...)
}

func (e *Engine) finishCut(c *cut) {
	if c.then != nil {
		c.then()
	}
	// A node that follows another's rounds may repeat some, but what it has saved never goes back.
	c.checkpoint.Round, c.checkpoint.Metrics = e.progress.reported, maps.Clone(e.progress.metrics.latest)
	e.effects.Checkpoints = append(e.effects.Checkpoints, c.checkpoint)
}

// followRound ends the node's part in a round of another class. Once it is done, its checkpoint holds
// the result, which no late round may replace.
func (e *Engine) followRound(number int64, borrowed []string) {
	if e.leaveRound(number); !e.progress.ending {
		e.cutCheckpoint(false, nil).borrowed = borrowed
	}
}

func (e *Engine) save(s *scope, n *ir.Node) {
	id := e.cutCheckpoint(true, nil).checkpoint.ID
	e.beginWait(&wait{scope: s, node: n, ready: func() bool { return e.progress.saved >= id }}, noTimeout)
}

func (e *Engine) finishProgram() {
	if !e.progress.ending {
		e.progress.ending = true
		e.progress.doneAt = e.cutCheckpoint(true, nil).checkpoint.ID
	}
}

// Saved says that the checkpoint with that id is on disk.
func (e *Engine) Saved(now time.Duration, id uint64) {
	e.now, e.progress.saved = now, max(e.progress.saved, id)
	if !e.halted {
		e.pollWaits()
	}
}

func (e *Engine) restore(c *ir.Checkpoint) error {
	for _, slot := range e.code.Slots {
		if state := c.Slots[slot.Name]; state != nil {
			if err := e.config.Slots[slot.Name].Restore(state); err != nil {
				return fmt.Errorf("cannot restore the slot %q from the checkpoint: %w", slot.Name, err)
			}
		}
	}
	p := &e.progress
	p.resumed, p.round, p.reported, p.ending = true, c.Round, c.Round, c.Done
	maps.Copy(p.metrics.latest, c.Metrics)
	if c.Engine == nil {
		return nil
	}

	own, _ := c.Engine.(ir.Bundle)
	fired, ok := optional(own, 0).(*tensor.Tensor)
	if !ok || len(own)%2 == 0 {
		return errors.New("the checkpoint's engine state has an unknown layout")
	}
	for i, n := range tensor.As[int64](fired)[:min(fired.Len(), len(e.code.handlers))] {
		e.code.handlers[i].fired = n
	}
	for pair := range slices.Chunk(own[1:], 2) {
		if name, _ := pair[0].(ir.Bytes); e.code.cells[string(name)] != nil {
			e.code.cells[string(name)].value = pair[1]
		}
	}
	return nil
}
