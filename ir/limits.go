package ir

// The limits on ONNX files. A file past one is refused before anything is allocated for the excess.
const (
	// MaxGraphDepth is how deep the graphs of If and Loop may be nested.
	MaxGraphDepth = 32
	// MaxNodes is the most ops in a file, those of functions and sub-graphs included.
	MaxNodes = 500_000
	// MaxTensorBytes is the size of the largest tensor that an op may make.
	MaxTensorBytes = 2 << 30

	// maxDeclared is the most slots, and the most parameters, of a program.
	maxDeclared = 256
	// maxSignatureBytes is the longest text of a program's signature.
	maxSignatureBytes = 1 << 20
	// maxMessageDepth leaves room for the deepest graph, at three messages a level, and its types.
	maxMessageDepth = 3*MaxGraphDepth + 32
	// maxParts is the most messages and strings in a file. Each takes two bytes there, but tens or
	// hundreds in memory.
	maxParts = 4_000_000
	// maxSparseBytes is the most that the sparse tensors of a file may take once they are dense.
	maxSparseBytes = 64 << 20
	// maxExternalReads is how many times over tensors may take the bytes of one external file.
	maxExternalReads = 4
	// maxFileBytes is the most that other readers of protobuf accept.
	maxFileBytes = 1<<31 - 1
)
