package kernel

// supported lists the instruction sets that this machine has, the best first. Go requires NEON.
func supported() []*instructionSet { return []*instructionSet{&neon, &portable} }
