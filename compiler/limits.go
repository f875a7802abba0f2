package compiler

import "bbnode/ir"

// The limits, far above what a real program needs. They keep the compiler's time and memory in
// proportion to a program's file.
const (
	maxOps          = ir.MaxNodes // after inlining, and again after placing
	maxInlinedBytes = 256 << 20   // of the names and metadata that inlining copies
	maxCallDepth    = 64
	maxClasses      = 32
	maxPorts        = 256  // of one class
	maxHandlerDepth = 1000 // waits, one after the other, outside a Repeat
	maxSweeps       = 200  // over the graph, to follow data

	// maxBranches is how many of the latest branches are remembered for a value.
	maxBranches = 16
	// maxNameSteps is how many ops a value is followed back through, to name its edge.
	maxNameSteps = 16
	// maxErrors is how many errors are shown.
	maxErrors = 20
)
