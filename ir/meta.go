package ir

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

// A port's value is named for its direction too, so that an input and an output may share a name.
const (
	InputPrefix  = "in."
	OutputPrefix = "out."
)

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
