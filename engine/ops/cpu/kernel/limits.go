package kernel

import "math"

// Sizes of blocks, in elements. They suit a first-level cache of 32 KiB and a second of 512 KiB.
const (
	// depthBlock is the most terms that a tile sums before it returns to memory, and
	// streamedDepth the most where each row of B comes from afar, as a stream of its own.
	depthBlock    = 256
	streamedDepth = 32
	// operandBlock is how much of B the tiles of a product sweep again and again.
	operandBlock = 48 << 10
	// thinRows is the most rows of A for which reading B where it lies beats packing it.
	thinRows = 48
	// dotBlock is how many columns of B a few rows of A meet while they are in the nearest cache.
	dotBlock = 6 * dotColumns
	// dotLength is how long a block of dot products should run to pay for adding up its lanes.
	dotLength = 1024
	// residentSize is the most that such blocks should read again and again.
	residentSize = 128 << 10
	// streamedRun is the least that a [Sink] is given at a time.
	streamedRun = 2048
	// A depthwise convolution bundles its channels if a bundle's padded input is at most
	// depthwiseSize, and a channel has at most depthwiseOutputs.
	depthwiseSize, depthwiseOutputs = 64 << 10, 1024
	// depthwiseBlock is how many outputs of a depthwise convolution are transposed at a time.
	depthwiseBlock = gatherWays * 32
	// lineFloats is the size of a cache line.
	lineFloats = 16
)

// Limits on sharing work among threads.
const (
	// threadProducts and threadElements are the least multiplications, and elements of a cheap
	// loop, that are worth handing to a thread.
	threadProducts = 1 << 19
	threadElements = 1 << 14
	// maxThreads is the most threads that share one loop.
	maxThreads = 256
	// patience is how often a thread looks for work, or for the end of the others', before it
	// sleeps. That takes about 0.2 ms on a fast processor.
	patience = 1 << 19
	// maxPartials and partialsSize bound the partial sums of a weight gradient, in number and
	// in elements.
	maxPartials  = 16
	partialsSize = 1 << 20
)

// maxUnfolded is the most elements in an unfolded image, and maxTaps the most in a window.
const (
	maxUnfolded = math.MaxInt32 / 4
	maxTaps     = 1 << 24
)

// negligible is the size below which an optimizer's running averages become zero. Those of a dead
// unit would otherwise decay into denormal numbers, on which processors are very slow.
const negligible = 1e-30
