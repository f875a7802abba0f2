package node

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"bbnode/engine"
	"bbnode/ir"
)

// driver gives an engine its lock, clock, timer and workers. It has no loop of its own:
// whoever has an event takes the lock and carries out the effects.
type driver struct {
	engine *engine.Engine
	// carryOut is given the effects that concern the world outside, in order, under the lock.
	carryOut func(engine.Effects, engine.Phase)

	born    time.Time
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
	// handOver reaches the workers that wait for an execution, and resting counts them.
	handOver chan *engine.Execution
	resting  atomic.Int32
	// garbage is set when a large value may have become unreachable.
	garbage atomic.Bool

	mu    sync.Mutex
	timer *time.Timer
	// due is when the timer fires, or negative.
	due time.Duration
}

func newDriver(e *engine.Engine, carryOut func(engine.Effects, engine.Phase)) *driver {
	d := &driver{engine: e, carryOut: carryOut, born: time.Now(), due: -1, handOver: make(chan *engine.Execution)}
	d.ctx, d.cancel = context.WithCancel(context.Background())
	return d
}

// do tells the engine of one event, unless it has been halted.
func (d *driver) do(event func(e *engine.Engine, now time.Duration)) { d.step(event, false) }

// step is do for a caller that may itself run one of the executions that become ready.
func (d *driver) step(event func(e *engine.Engine, now time.Duration), idle bool) (own *engine.Execution) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return nil
	}
	now := time.Since(d.born)
	event(d.engine, now)
	effects := d.engine.Effects()
	for _, x := range effects.Cancel {
		x.Cancel()
	}
	d.carryOut(effects, d.engine.Phase())
	if effects.HasWake && (d.due < 0 || effects.Wake < d.due) {
		d.wakeAt(effects.Wake, now)
	}
	for _, x := range effects.Run {
		if idle && own == nil {
			own = x
			continue
		}
		select {
		case d.handOver <- x:
		default:
			d.workers.Go(func() { d.work(x) })
		}
	}
	return own
}

// work runs an execution and then the next that is ready, on a core whose cache is warm for it.
func (d *driver) work(x *engine.Execution) {
	for x != nil {
		if d.garbage.Swap(false) {
			// The runtime would collect it only after the execution has made another as large.
			runtime.GC()
		}
		x.Run(d.ctx)
		if x = d.step(func(e *engine.Engine, now time.Duration) { e.Finish(now, x) }, true); x == nil {
			x = d.rest()
		}
	}
}

// rest waits for an execution, unless enough workers do. A new one would first have to grow its
// stack, which takes longer than a small execution.
func (d *driver) rest() *engine.Execution {
	defer d.resting.Add(-1)
	if d.resting.Add(1) > restingWorkers {
		return nil
	}
	select {
	case x := <-d.handOver:
		return x
	case <-d.ctx.Done():
		return nil
	}
}

// letGo tells of a value that the node no longer needs.
func (d *driver) letGo(value ir.Value) {
	if ir.SizeOf(value) > largeValue {
		d.garbage.Store(true)
	}
}

// wakeAt only ever moves the timer forward. A tick that comes too early does nothing but set it again.
func (d *driver) wakeAt(due, now time.Duration) {
	if d.due = due; d.timer != nil {
		d.timer.Reset(due - now)
		return
	}
	d.timer = time.AfterFunc(due-now, func() {
		d.do(func(e *engine.Engine, now time.Duration) {
			d.due = -1
			e.Tick(now)
		})
	})
}

func (d *driver) status() engine.Status {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.engine.Status(time.Since(d.born))
}

// halt cancels the executions. After it no effect is carried out.
func (d *driver) halt() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.cancel(); d.timer != nil {
		d.timer.Stop()
	}
}

// drain reports whether the executions of a halted engine have ended in time.
func (d *driver) drain() bool {
	ended := make(chan struct{})
	go func() {
		d.workers.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(workerTimeout):
		return false
	}
}
