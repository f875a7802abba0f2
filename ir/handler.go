package ir

// Event is a kind of occasion on which ops run.
type Event string

// The events. Those up to EventFailure come from outside and have no parent; each of the others
// follows from an execution, whose values its handler may read.
const (
	EventBootstrap Event = "bootstrap"
	EventStart     Event = "start"
	EventHost      Event = "host"    // a host input
	EventSend      Event = "send"    // the arrival of a Send
	EventRequest   Event = "request" // the arrival of a Request
	EventFailure   Event = "failure" // a Send did not reach a peer
	EventReply     Event = "reply"   // the arrival of a Reply
	EventClose     Event = "close"   // the close of a request
	EventTurn      Event = "turn"    // a turn of a Repeat, or a round
	EventExit      Event = "exit"    // the end of a Repeat, or of the rounds
	EventTick      Event = "tick"    // a tick of an Interval
	EventResume    Event = "resume"  // the end of a wait, or of a join
)

// MaxLocks is the most slots and cells that one class may use.
const MaxLocks = 64

// Handler is the ops that descend from one event. One firing of it is an execution.
type Handler struct {
	// Name says which event it is, for people.
	Name  string
	Event Event
	// Source is the name of the node whose event it is. For a reply that is the Request.
	Source string
	// Parent is the index of the handler whose executions lead to this one's, or -1.
	Parent int
	// Graph takes the event's values, then the captures. It gives what its descendants capture.
	Graph    *Graph
	Captures []Capture
	// Recvs, where the event is an arrival, divide the event's values among the Recv ops: each has
	// the sender, the request, and then the payloads.
	Recvs []Span
	// Locks are the slots and cells that an execution takes at its start.
	Locks []string
}

// Capture is an output of an ancestor's graph.
type Capture struct{ Handler, Output int }

// Span is the indices from Start up to End.
type Span struct{ Start, End int }
