// Package sim runs a whole swarm in one goroutine, on a fake clock and network.
//
// The compiled program, the engines, the components and the membership tables are the real ones.
// Every delay, loss, duplicate and crash is drawn from one seed, so a run can be replayed exactly.
package sim

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"bbnode/engine"
	"bbnode/ir"
)

// Swarm is simulated nodes and the network between them.
type Swarm struct {
	// Network may be changed at any time.
	Network Network
	// Transcript, if set, is given a line for each message, round, event, crash and restart.
	Transcript io.Writer

	program *ir.Compiled
	seed    uint64
	random  *rand.Rand
	now     time.Duration
	agenda  agenda
	planned uint64
	// nodes are ordered by name, which is also their id.
	nodes []*Node
	// broken is the first promise that an engine did not keep.
	broken error
}

// New makes a swarm without nodes, on a network that loses nothing.
func New(program *ir.Compiled, seed uint64) *Swarm {
	s := &Swarm{program: program, seed: seed, random: rand.New(rand.NewPCG(seed, 0))}
	s.After(0, s.spreadMembership)
	return s
}

// Nodes are all nodes, ordered by name.
func (s *Swarm) Nodes() []*Node { return s.nodes }

// Node is the node of that name, or nil.
func (s *Swarm) Node(name string) *Node {
	if i, found := s.search(name); found {
		return s.nodes[i]
	}
	return nil
}

func (s *Swarm) search(name string) (int, bool) {
	return slices.BinarySearchFunc(s.nodes, name, func(n *Node, name string) int { return cmp.Compare(n.Name, name) })
}

// After plans something for later.
func (s *Swarm) After(delay time.Duration, do func()) {
	s.planned++
	heap.Push(&s.agenda, plan{s.now + delay, s.planned, do})
}

// RunUntil runs until the condition holds. It fails if that takes longer than the limit in simulated
// time, or if an engine breaks a promise.
func (s *Swarm) RunUntil(limit time.Duration, condition func() bool) error {
	end := s.now + limit
	for s.broken == nil && !condition() {
		if s.agenda[0].at > end {
			s.now = end
			return fmt.Errorf("%w after %v:\n%s", errTimeout, limit, s.describe())
		}
		next := heap.Pop(&s.agenda).(plan)
		s.now = next.at
		next.do()
	}
	return s.broken
}

var errTimeout = errors.New("the swarm is not there yet")

// RunFor lets time pass.
func (s *Swarm) RunFor(d time.Duration) error {
	if err := s.RunUntil(d, func() bool { return false }); !errors.Is(err, errTimeout) {
		return err
	}
	return nil
}

// Finish runs until every node that is up is done. It fails at once if one of them fails.
func (s *Swarm) Finish(limit time.Duration) error {
	return s.RunUntil(limit, func() bool {
		return !slices.ContainsFunc(s.nodes, func(n *Node) bool {
			if n.failure != nil {
				s.breach("%s has failed: %w", n.Name, n.failure)
			}
			return n.Up() && !n.done
		})
	})
}

func (s *Swarm) describe() string {
	var lines []string
	for _, n := range s.nodes {
		if status := n.Status(); status.State != engine.Done {
			lines = append(lines, fmt.Sprintf("%s: %s after round %d; %s", n.Name, status.State, status.Round, status.WaitingFor))
		}
	}
	return strings.Join(lines, "\n")
}

func (s *Swarm) breach(format string, args ...any) {
	if s.broken == nil {
		s.broken = fmt.Errorf(format, args...)
	}
}

func (s *Swarm) note(format string, args ...any) {
	if s.Transcript != nil {
		fmt.Fprintf(s.Transcript, format+"\n", args...)
	}
}

// upTo is a time from 0 to the limit.
func (s *Swarm) upTo(limit time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(limit) + 1))
}

type plan struct {
	at    time.Duration
	order uint64
	do    func()
}

type agenda []plan

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(plan)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at < a[j].at || a[i].at == a[j].at && a[i].order < a[j].order
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = slices.Delete(*a, len(*a)-1, len(*a))
	return last
}
