package engine

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The states of an engine.
const (
	Waiting = "waiting"
	Running = "running"
	Done    = "done"
	Failed  = "failed"
)

// Phase is where an engine stands.
type Phase struct {
	State string
	// WaitingFor names what holds the node up, if anything does.
	WaitingFor string
	// Round is the number of finished rounds.
	Round int64
	// Err is the cause of the state failed.
	Err error
}

// Status is what an engine is doing.
type Status struct {
	Phase
	Metrics map[string]float64
}

// progress is how far the program has come.
type progress struct {
	resumed bool
	// atWork is set once a wait for members or a round has ended, or a peer has asked for something.
	atWork bool
	// round counts finished rounds, and reported is the last that the host was told of.
	round, reported int64
	// retries counts the failed tries of this round, and missed says what went wrong with its last request.
	retries int
	missed  string
	doubt   doubt
	metrics metrics
	// cuts and saved are the ids of the last checkpoint that was asked for, and that is on disk.
	cuts, saved uint64
	// ending is set by the op Done. The node is done once the checkpoint doneAt is saved.
	ending bool
	doneAt uint64
}

func newProgress() progress {
	return progress{metrics: metrics{latest: map[string]float64{}, round: map[string]mean{}}}
}

func (p *progress) retryText() string {
	text := fmt.Sprintf("round %d is tried again (try %d)", p.round+1, p.retries+1)
	if p.missed != "" {
		text += ": " + p.missed
	}
	return text
}

func (e *Engine) leaveRound(number int64) {
	p := &e.progress
	p.round, p.retries, p.missed, p.doubt, p.atWork = number, 0, "", doubt{}, true
	if given := p.metrics.endRound(); number > p.reported {
		p.reported = number
		e.effects.Rounds = append(e.effects.Rounds, RoundEnd{number, given})
	}
	e.pollWaits() // the swarm has begun
}

// Phase is cheap enough to ask after every event. Of what holds the node up, it names only what
// leaves it nothing to do.
func (e *Engine) Phase() Phase {
	p := &e.progress
	// A node that repeats rounds for a resumed server has still finished the later ones.
	phase := Phase{State: Running, Round: max(p.round, p.reported), Err: e.failure}
	switch {
	case e.failure != nil:
		phase.State = Failed
	case p.ending && p.saved >= p.doneAt:
		phase.State = Done
	case p.ending:
		phase.WaitingFor = "saving the result"
	default:
		if phase.WaitingFor = e.blocker(); phase.WaitingFor != "" || e.code.awaits && !p.atWork {
			phase.State = Waiting
		}
	}
	return phase
}

// Status says all that the engine is doing.
func (e *Engine) Status(now time.Duration) Status {
	e.now = now
	status := Status{e.Phase(), maps.Clone(e.progress.metrics.latest)}
	if e.failure == nil && !e.progress.ending {
		status.WaitingFor = e.holdUp()
	}
	return status
}

// blocker says what the node waits for, if it can do nothing until then.
func (e *Engine) blocker() string {
	if len(e.asking.open) > 0 || len(e.queue.running) > 0 {
		return ""
	}
	for _, w := range e.waits {
		if w.blocker != "" {
			return w.blocker
		}
	}
	return ""
}

// holdUp says what or whom the node waits for, and whether it is trying its round again.
func (e *Engine) holdUp() string {
	text := e.blocker()
	if len(e.asking.open) > 0 {
		r := e.asking.open[0]
		if silent := r.at(awaited); len(silent) > 0 {
			text = e.waitsFor(silent, r.opened)
		}
	} else if i := slices.IndexFunc(e.waits, func(w *wait) bool { return w.behind != nil }); i >= 0 && text == "" && len(e.queue.running) == 0 {
		text = e.waitsFor(e.waits[i].behind(), e.waits[i].since)
	}
	if e.progress.retries > 0 && text != "" {
		text += "; "
	}
	if e.progress.retries > 0 {
		text += e.progress.retryText()
	}
	return text
}

func (e *Engine) waitsFor(peers ir.Peers, since time.Duration) string {
	text := fmt.Sprintf("waits for %s, %.0f s", e.view.names(peers), (e.now - since).Seconds())
	if e.code.Rounds == 0 {
		return "a request " + text
	}
	return fmt.Sprintf("round %d %s", e.progress.round+1, text)
}

// metrics are the numbers that the program reports.
type metrics struct {
	latest map[string]float64
	round  map[string]mean
}

type mean struct{ sum, weight float64 }

// add takes a number or named numbers, and leaves out what is not a finite number.
func (m *metrics) add(name string, value, weight ir.Value) {
	if params, named := value.(ir.Params); named {
		for _, param := range params {
			m.add(name+param.Name, param.Tensor, weight)
		}
	}
	t, ok := value.(*tensor.Tensor)
	if !ok || t.Len() != 1 {
		return
	}
	number := scalar[float64](t)
	total := mean{number, 1}
	if weight != nil {
		w := scalar[float64](weight)
		if w <= 0 {
			return
		}
		total = mean{m.round[name].sum + w*number, m.round[name].weight + w}
	}
	if !math.IsNaN(total.sum) && !math.IsInf(total.sum, 0) {
		m.round[name], m.latest[name] = total, total.sum/total.weight
	}
}

// endRound gives the metrics of this round, and begins the next.
func (m *metrics) endRound() map[string]float64 {
	given := make(map[string]float64, len(m.round))
	for name := range m.round {
		given[name] = m.latest[name]
	}
	clear(m.round)
	return given
}
