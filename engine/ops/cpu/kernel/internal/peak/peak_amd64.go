// Package peak has loops that do nothing but multiply and add. Package kernel's benchmarks measure
// a core's limit with them.
package peak

// Sums is the number of vectors that a turn adds a product to: enough to hide each one's latency.
const Sums = 12

// Loops has, by the name of an instruction set, a loop of that many turns.
var Loops = map[string]func(turns int){"AVX2": avx2, "AVX512": avx512}

func avx2(turns int)
func avx512(turns int)
