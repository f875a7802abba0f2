// Package engine runs one partition of a compiled program.
//
// The [Engine] is a scheduler without IO: it has no goroutine, socket, clock or global randomness.
// Its host tells it of events, each with the time on any monotonic clock, and then takes the
// [Effects]: executions to run, messages to send, checkpoints to write. So the daemon and the
// simulator drive the very same code. Its methods never block, and must be called one at a time;
// only [Execution.Run] is called outside that lock.
package engine

import (
	"fmt"
	"time"

	"bbnode/engine/eval"
	"bbnode/engine/role"
	"bbnode/ir"
)

// The limits, far above what a real program needs.
const (
	maxActions      = 1 << 20 // sends, metrics and other effects of one execution
	maxServed       = 1024    // requests of one peer that are served or remembered
	maxRecent       = 256     // sends of one peer that are remembered, to drop their duplicates
	maxLost         = 4096    // departed members that are remembered
	maxNamed        = 3       // peers that a message names
	maxWatched      = 8       // peers whose rounds are watched at a time
	maxSpoiledTries = 3       // of one round, by faults on the data of most peers
	maxWait         = 10 * 365 * 24 * time.Hour
	minInterval     = time.Millisecond
	firstPause      = 50 * time.Millisecond // before a round is tried again; it doubles
	longestPause    = 10 * time.Second
	resendPause     = time.Second // after a request or a reply could not be sent
	cancelMemory    = time.Hour   // for a cancellation that overtook its request
	maxReasonBytes  = 500
)

// Config is what an engine runs, and as whom.
type Config struct {
	Program *ir.Compiled
	Class   string
	Self    ir.PeerID
	// Incarnation must be higher than that of any earlier engine of this node.
	Incarnation uint64
	// Seed begins the node's random stream.
	Seed    uint64
	Threads int
	// Slots has an open component for each slot of the class.
	Slots map[string]role.Instance
	// Backend gives the kernels of the standard ops.
	Backend eval.Binder
	// Resume, if set, is restored into the slots, and takes the place of the bootstrap.
	Resume *ir.Checkpoint
}

// Engine schedules the executions of one node.
type Engine struct {
	config  Config
	code    *installed
	now     time.Duration
	effects Effects
	// failure is the lasting fault that has ended the node. Halted is also set when its host stops.
	failure error
	halted  bool

	queue    queue
	timers   timers
	waits    []*wait
	view     view
	asking   asking
	peers    map[ir.PeerID]*peer
	loops    map[string]*loop
	joins    map[string]*join
	calls    map[uint64]*scope
	progress progress
}

// New installs the partition of a class.
func New(config Config) (*Engine, error) {
	partition := config.Program.Partition(config.Class)
	if partition == nil {
		return nil, fmt.Errorf("the program %s has no class %q", config.Program.Name, config.Class)
	}
	code, err := install(config, partition)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		config: config, code: code, progress: newProgress(), view: view{self: config.Self},
		peers: map[ir.PeerID]*peer{}, loops: map[string]*loop{}, joins: map[string]*join{}, calls: map[uint64]*scope{},
	}
	if config.Resume != nil {
		if err := e.restore(config.Resume); err != nil {
			return nil, err
		}
	}
	e.config.Resume = nil // the slots have what they need of it
	return e, nil
}

// Start runs the bootstrap and then the start handler. What arrives before that waits for it.
func (e *Engine) Start(now time.Duration) {
	e.now = now
	if h := e.code.handlerOf("", ir.EventBootstrap); h != nil && !e.progress.resumed {
		x := e.newExecution(h, nil, nil)
		x.scope.settled = e.begin
		e.queue.urgent = append(e.queue.urgent, x)
	} else {
		e.begin()
	}
}

func (e *Engine) begin() {
	e.queue.open = true
	if h := e.code.handlerOf("", ir.EventStart); h != nil {
		started := make([]ir.Value, len(h.Graph.Inputs))
		for i := range started {
			started[i] = ir.Trigger{}
		}
		e.queue.urgent = append(e.queue.urgent, e.newExecution(h, nil, started))
	}
}

// Tick fires the timers that are due.
func (e *Engine) Tick(now time.Duration) {
	e.now = now
	e.timers.fire(now)
}

// Finish takes back an execution that has run.
func (e *Engine) Finish(now time.Duration, x *Execution) {
	e.now = now
	e.queue.finish(x)
	e.consume(x.scope.sender, x.message)
	e.halted = e.halted || x.interrupted
	switch {
	case e.halted:
		return
	case x.cut != nil:
		e.finishCut(x.cut)
	case x.scope.isCancelled():
	case x.err != nil:
		e.handleFailure(x)
	default:
		x.scope.values = x.outputs
		e.apply(x)
	}
	if x.scope.replyTo != nil {
		e.replyHandled(x.scope.replyTo, x.scope.sender, x.err)
	}
	x.scope.release()
}

// Effects takes all that the host has to do. It is called after each event.
func (e *Engine) Effects() Effects {
	if !e.halted {
		e.queue.dispatch(e.launch)
		e.effects.Wake, e.effects.HasWake = e.timers.next()
	}
	effects := e.effects
	e.effects = Effects{}
	return effects
}

func (e *Engine) report(event Event) { e.effects.Events = append(e.effects.Events, event) }
