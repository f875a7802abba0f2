package ir

// Checkpoint is all that a node needs to go on with its job: its state at a round's end, at a Save op,
// or when it is done. It is immutable once it has been handed on.
type Checkpoint struct {
	// ID counts the checkpoints of one engine. It is not saved.
	ID uint64
	// Round is the number of rounds that are finished.
	Round int64
	Done  bool
	// Awaited is set if the program waits for the checkpoint to be on disk. It is not saved.
	Awaited bool
	Metrics map[string]float64
	// Slots has the state of each component, and Engine that of the scheduler: its cells and its
	// position in the random stream.
	Slots  map[string]Value
	Engine Value
}
