package engine

import (
	"time"

	"bbnode/ir"
)

// Effects are what an engine asks of its host.
type Effects struct {
	// Run are executions that may run side by side. Each must be run, and given to Finish.
	Run []*Execution
	// Cancel are running executions whose results are no longer wanted.
	Cancel []*Execution
	Send   []Outgoing
	// Consumed are delivered messages that the engine no longer holds; each comes back once.
	Consumed []*ir.Message
	// Checkpoints are to be written, the newest winning, and reported to Saved.
	Checkpoints []*ir.Checkpoint
	Rounds      []RoundEnd
	Answers     []Answer
	Events      []Event
	// Wake, if HasWake, is when Tick is due. It replaces any earlier one.
	Wake    time.Duration
	HasWake bool
	// Watch, if HasWatch, are the peers whose rounds the program waits for, so that the host should
	// keep its view of them fresh. It replaces any earlier list.
	Watch    ir.Peers
	HasWatch bool
}

// Outgoing is one message for one or more peers.
type Outgoing struct {
	To      ir.Peers
	Message *ir.Message
}

// RoundEnd reports a finished round, with the metrics that were given during it.
type RoundEnd struct {
	Round   int64
	Metrics map[string]float64
}

// Answer is the result of a host call.
type Answer struct {
	Call    uint64
	Outputs []Output
	Err     error
}

// Output is one named value for the host.
type Output struct {
	Name  string
	Value ir.Value
}

// Event is something for the node's log. Its text may quote a peer, unescaped.
type Event struct {
	Kind, Text string
	Warning    bool
	Peer       ir.PeerID
	Value      ir.Value
}

// The kinds of event.
const (
	EventOpFailed   = "op_failed"
	EventRefused    = "refused"     // a peer could not serve a request
	EventUnanswered = "unanswered"  // a request closed without some peers
	EventRetry      = "round_retry" // a round is tried again
	EventBadMessage = "bad_message"
	EventOutput     = "output"  // a host output outside any host call
	EventProgram    = "program" // the program's own Emit
)
