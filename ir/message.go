package ir

import (
	"fmt"
	"time"
)

// Edge is a place where a value crosses from one node to another.
type Edge struct {
	// ID is the edge's index in [Compiled.Edges].
	ID uint32 `json:"id"`
	// Name says what the edge carries and where it was recorded, for people.
	Name string `json:"name"`
	// From and To are classes.
	From string      `json:"from"`
	To   string      `json:"to"`
	Kind MessageKind `json:"kind"`
	Type Type        `json:"type"`
	// TriggerOnly edges carry no payload: the receiver gets a [Trigger].
	TriggerOnly bool `json:"trigger_only"`
	// Group is shared by all edges from one class to another.
	Group int `json:"batch_group"`
	// Handler and Input are the destination site, in the partition of class To.
	Handler int `json:"handler"`
	Input   int `json:"input"`
	// Data is set if the value is, or was made from, a node's data.
	Data bool `json:"data"`
}

// Transport is "trigger_only" for an edge without a payload, else "data".
func (e Edge) Transport() string {
	if e.TriggerOnly {
		return "trigger_only"
	}
	return "data"
}

func (e Edge) String() string {
	return fmt.Sprintf("edge %d: %v %s -> %s, %s %v, group %d, site %d.%d",
		e.ID, e.Kind, e.From, e.To, e.Transport(), e.Type, e.Group, e.Handler, e.Input)
}

// MessageKind says what a message is to its receiver.
type MessageKind uint8

// The kinds of message. Refusals and cancellations have no fills.
const (
	MessageSend MessageKind = iota
	MessageRequest
	MessageReply
	MessageRefusal // the receiver's request will not be answered
	MessageCancel  // the sender no longer waits for an answer to its request
)

func (k MessageKind) String() string {
	names := [...]string{"send", "request", "reply", "refusal", "cancel"}
	if int(k) >= len(names) {
		return "unknown"
	}
	return names[k]
}

// MarshalText gives the kind's name.
func (k MessageKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Message is fills that one execution sends and one execution receives. It is immutable, and one
// message may go to many peers.
type Message struct {
	Kind MessageKind
	// Incarnation and Sequence, with the sender, tell a message from its duplicates.
	Incarnation, Sequence uint64
	// Request is the request that the message opens, answers, refuses or cancels.
	Request RequestID
	// Timeout is what is left of a request's time.
	Timeout time.Duration
	// Floor, in a request, is the sequence number below which all the sender's requests are closed.
	Floor uint64
	// Reason is the cause of a refusal; empty if the program chose not to answer.
	Reason string
	Fills  []Fill
	// Receipt is what the transport notes on a message that it delivers. It does not travel.
	Receipt any
}

// Fill is one value on one edge.
type Fill struct {
	Edge  uint32
	Value Value
}
