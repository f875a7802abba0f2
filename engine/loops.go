package engine

import (
	"errors"
	"fmt"

	"bbnode/ir"
	"bbnode/ir/catalog"
)

// loop is a running Repeat or Rounds. Each turn is a child of the scope that began the loop, so a
// long loop keeps nothing of its past turns.
type loop struct {
	scope *scope
	node  *ir.Node
	// key is its name in Engine.loops, which has the latest loop of each op; empty for Rounds.
	key   string
	index int64
	// turn is nil once the turn has been ended.
	turn  *scope
	ended bool
}

func (e *Engine) newLoop(s *scope, n *ir.Node) *loop {
	l := &loop{scope: s, node: n, key: catalog.KeptBy(n)}
	if earlier := e.loops[l.key]; earlier != nil && e.code.open[l.key] {
		e.endLoop(earlier) // nothing could tell its turns from the new loop's
	}
	s.hold()
	e.loops[l.key] = l
	return l
}

// beginTurn calls stuck if all that follows from the turn ends, and nothing is left that could end it.
func (e *Engine) beginTurn(l *loop, stuck func(), event ...ir.Value) {
	turn := e.fire(e.code.handlerOf(l.node.Name, ir.EventTurn), l.scope, event...).scope
	l.turn, turn.turnOf = turn, l
	turn.settled = func() {
		if l.turn == turn && !e.code.open[l.key] {
			stuck()
		}
	}
}

// takeTurn gives the loop whose turn an execution ends: the turn that it follows from, or else the
// current one. It gives nil if that has been ended already.
func (e *Engine) takeTurn(s *scope, key string) *loop {
	l := e.loops[key]
	if turn := s.find(func(s *scope) bool { return s.turnOf != nil && s.turnOf.key == key }); turn != nil {
		if l = turn.turnOf; l.turn != turn {
			return nil
		}
	}
	if l == nil || l.turn == nil {
		return nil
	}
	l.turn = nil
	e.endIntervalsOfPastTurns()
	return l
}

// outlivesTurn reports whether s follows from a turn that has ended.
func (s *scope) outlivesTurn() bool {
	return s.find(func(s *scope) bool { return s.turnOf != nil && s.turnOf.turn != s }) != nil
}

func (e *Engine) endLoop(l *loop) {
	if l.ended {
		return
	}
	if l.ended = true; e.loops[l.key] == l {
		delete(e.loops, l.key)
	}
	l.turn = nil
	e.endIntervalsOfPastTurns()
	l.scope.release()
}

func (e *Engine) exitLoop(l *loop, event ...ir.Value) {
	e.fire(e.code.handlerOf(l.node.Name, ir.EventExit), l.scope, event...)
	e.endLoop(l)
}

func (e *Engine) beginLoop(s *scope, a action) { e.repeat(e.newLoop(s, a.node), a.inputs[1]) }

func (e *Engine) repeat(l *loop, state ir.Value) {
	e.beginTurn(l, func() { e.endLoop(l) }, ir.Trigger{}, count(l.index), state)
	l.index++
}

func (e *Engine) endTurn(s *scope, a action) {
	if l := e.takeTurn(s, catalog.KeptBy(a.node)); l != nil && a.node.Op == "Next" {
		e.repeat(l, a.inputs[1])
	} else if l != nil {
		e.exitLoop(l, ir.Trigger{}, a.inputs[1])
	}
}

func (e *Engine) beginRounds(s *scope, n *ir.Node) { e.nextRound(e.newLoop(s, n)) }

func (e *Engine) nextRound(l *loop) {
	number := e.progress.round + 1
	if number > e.code.Rounds {
		e.exitLoop(l, ir.Trigger{})
		return
	}
	e.beginTurn(l, func() {
		e.fail(fmt.Errorf("round %d of %s cannot go on: %w", number, l.node.Where(), errNoEnd))
	}, ir.Trigger{}, count(number))
}

var errNoEnd = errors.New("all its handlers have run, and none called End or Retry")

// endRound counts the round, and begins the next, once its checkpoint is cut.
func (e *Engine) endRound(s *scope, skipTo ir.Value) {
	l := e.takeTurn(s, "")
	if l == nil {
		return
	}
	number := e.progress.round + 1
	if skipTo != nil {
		number = min(max(number, scalar[int64](skipTo)), e.code.Rounds)
	}
	e.cutCheckpoint(false, func() {
		e.leaveRound(number)
		e.nextRound(l)
	})
}

func (e *Engine) retryRound(s *scope) {
	l := e.takeTurn(s, "")
	if l == nil {
		return
	}
	if fault := e.settleDoubt(); fault != nil {
		e.fail(fault)
		return
	}
	p := &e.progress
	p.metrics.endRound()
	pause := min(firstPause<<min(p.retries, 16), longestPause)
	p.retries++
	e.report(Event{Kind: EventRetry, Text: p.retryText(), Warning: true})
	e.after(pause, func() { e.nextRound(l) })
}
