package job

const (
	// maxFile is the most that an ONNX file can hold, and what a 32-bit node can address.
	maxFile = 1<<31 - 1
	// maxFiles allows for a network with a file of external weights for each tensor.
	maxFiles = 10_000
)
