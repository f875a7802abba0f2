package kernel

import "golang.org/x/sys/cpu"

// supported lists the instruction sets that this machine has, the best first.
func supported() []*instructionSet {
	// Every processor with AVX2 and FMA also has F16C, which package cpu does not report.
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return []*instructionSet{&portable}
	case !x.HasAVX512F || !x.HasAVX512DQ || !x.HasAVX512VL || !x.HasBMI2:
		return []*instructionSet{&avx2, &portable}
	}
	return []*instructionSet{&avx512, &avx2, &portable}
}
