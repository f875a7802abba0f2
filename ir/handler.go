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

// The keys of the metadata that the DSL records and the compiler stamps.
const (
	MetaSignature = Prefix + "signature"    // on the model: its Signature, as JSON
	MetaPhase     = Prefix + "module_phase" // on a function: PhaseBody or PhaseBootstrap
	MetaInstance  = Prefix + "module_instance"
	MetaPosition  = Prefix + "position" // the Go file and line that recorded the op; with "." and a port's name, on a function
	MetaScoped    = Prefix + "scoped"   // on a call: its inputs that descend from its On scope
	MetaTrait     = Prefix + "required_trait"
	MetaSlot      = Prefix + "slot_id"
	MetaPeerClass = Prefix + "peer_class"
	MetaHomeClass = Prefix + "home_class"
	MetaHandler   = Prefix + "handler"
	MetaFromSend  = Prefix + "synthesized_from_send"
	MetaTransport = Prefix + "wire_transport" // of each payload: "data" or "trigger_only"
	MetaGroup     = Prefix + "batch_group"
	MetaCodecPort = Prefix + "codec.port"
	MetaIndexPort = Prefix + "index.port"
)

// The phases of a module, and the end of a bootstrap function's name.
const (
	PhaseBody       = "body"
	PhaseBootstrap  = "bootstrap"
	BootstrapSuffix = "__bootstrap"
)

// Walk calls visit for n and then for every node of its sub-graphs.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for _, g := range n.Subgraphs() {
		for _, inner := range g.Nodes {
			inner.Walk(visit)
		}
	}
}

// Is reports whether n is that op.
func (n *Node) Is(domain, op string) bool { return n.Op == op && n.Domain == domain }

// Where says which op n is and where it was recorded.
func (n *Node) Where() string {
	where := n.Op
	if slot := n.Meta[MetaSlot]; slot != "" {
		where += " on slot " + slot
	}
	if instance := n.Meta[MetaInstance]; instance != "" {
		where += " in " + instance
	}
	if position := n.Meta[MetaPosition]; position != "" {
		where += " (" + position + ")"
	}
	return where
}

// Unscoped reports whether n stays out of the On scope that it is recorded in: constants belong to
// their consumers, and a start or a host input is an event of its own.
func (n *Node) Unscoped() bool {
	return n.Is("", "Constant") || n.Is(DomainSyscall, "Parameter") ||
		n.Is(DomainSyscall, "Start") || n.Is(DomainSyscall, "HostInput")
}
