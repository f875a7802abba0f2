package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"bbnode/engine"
	"bbnode/ir"
)

// Invoke feeds a host input of the running program, and gives its outputs by name once all that
// follows from it has ended.
func (n *Node) Invoke(ctx context.Context, port string, fields map[string]ir.Value) (map[string]ir.Value, error) {
	s, err := n.running()
	if err != nil {
		return nil, err
	}
	if s.driver == nil {
		return nil, errors.New("a relay runs no program; invoke another node")
	}
	call, answered := s.calls.open()
	defer s.calls.forget(call)
	s.driver.do(func(e *engine.Engine, now time.Duration) { err = e.Invoke(now, call, port, fields) })
	if err != nil {
		return nil, err
	}
	select {
	case answer := <-answered:
		outputs := map[string]ir.Value{}
		for _, output := range answer.Outputs {
			outputs[output.Name] = output.Value
		}
		return outputs, answer.Err
	case <-s.driver.ctx.Done():
		return nil, cmp.Or(s.failure(), errors.New("the node stopped or changed its job before it had an answer"))
	case <-ctx.Done():
		s.driver.do(func(e *engine.Engine, now time.Duration) { e.Abandon(now, call) })
		return nil, ctx.Err()
	}
}

// calls are the host calls that wait for their answers.
type calls struct {
	mu      sync.Mutex
	last    uint64
	waiting map[uint64]chan engine.Answer
}

func (c *calls) open() (uint64, <-chan engine.Answer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting == nil {
		c.waiting = map[uint64]chan engine.Answer{}
	}
	c.last++
	c.waiting[c.last] = make(chan engine.Answer, 1)
	return c.last, c.waiting[c.last]
}

// forget gives the channel of a call that was still waiting, or nil.
func (c *calls) forget(call uint64) chan<- engine.Answer {
	c.mu.Lock()
	defer c.mu.Unlock()
	waiting := c.waiting[call]
	delete(c.waiting, call)
	return waiting
}

func (c *calls) answer(answer engine.Answer) {
	if waiting := c.forget(answer.Call); waiting != nil {
		waiting <- answer
	}
}
