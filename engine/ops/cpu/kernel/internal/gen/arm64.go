package main

import "fmt"

func neon() *target {
	t := &target{
		name: "NEON", arch: "arm64", lanes: 4, tileRows: 8, tileVectors: 3, dotRows: 6,
		// Go keeps R18 and those from R27 up. A mask is just its count of lanes.
		registers: map[byte][]string{'r': append(numbered("R", 0, 17), numbered("R", 19, 26)...), 'v': numbered("", 0, 31)},
		maskClass: 'r',
		address:   neonAddress,
		integerOps: integerOps{
			loadWord: "MOVD {1}, {0}", loadInt32: "MOVW {1}, {0}", set: "MOVD {1}, {0}",
			plus: "ADD {1}, {0}", minus: "SUB {1}, {0}", mask: "AND {1}, {0}", shift: "LSL {1}, {0}",
			atLeast: "MOVD {1}, {r}; CMP {r}, {0}; CSEL LT, {r}, {0}, {0}",
			atMost:  "MOVD {1}, {r}; CMP {r}, {0}; CSEL GT, {r}, {0}, {0}",
			jump:    "B {0}", jumpIfLess: "CMP {2}, {1}; BLT {0}",
			jumpIfZero: "CBZ {1}, {0}", jumpUnlessZero: "CBNZ {1}, {0}", prefetch: "PRFM {0}, PLDL2KEEP", ret: "RET",
		},
	}

	// Go's assembler lacks most floating-point vector instructions, so macros encode them.
	binary := func(name string, opcode uint32) string {
		t.preamble += fmt.Sprintf("#define %s(m, n, d) WORD $(0x%08x | m<<16 | n<<5 | d)\n", name, opcode)
		return name + "({2}, {1}, {0})"
	}
	macro := func(name string, opcode uint32) string {
		t.preamble += fmt.Sprintf("#define %s(n, d) WORD $(0x%08x | n<<5 | d)\n", name, opcode)
		return name
	}
	words := func(op string) string { return op + " V{2}.S4, V{1}.S4, V{0}.S4" }
	bytes := func(op string) string { return op + " V{2}.B16, V{1}.B16, V{0}.B16" }
	const (
		zero   = "VEOR V{0}.B16, V{0}.B16, V{0}.B16"
		choose = "; VBSL V{4}.B16, V{3}.B16, V{0}.B16"
	)
	// partly moves the first {2} lanes at the address {1}, by the bits of that count.
	partly := func(name, four, two, third, one string) string {
		t.preamble += fmt.Sprintf("#define %s(r, n, f, v) \\\n\tTBZ $2, n, 2(PC); %s; \\\n"+
			"\tTBZ $1, n, 5(PC); %s; TBZ $0, n, 5(PC); %s; B 3(PC); \\\n\tTBZ $0, n, 2(PC); %s\n", name, four, two, third, one)
		return "MOVD ${1}, {r}; " + name + "({r}, {2}, F{0}, V{0})"
	}
	binary("FCMGT_4S", 0x6ea0e400)
	binary("FCMGE_4S", 0x6e20e400)
	t.vectorOps = vectorOps{
		zero: zero, move: "VMOV V{1}.B16, V{0}.B16",
		load: "FMOVQ {1}, F{0}", store: "FMOVQ F{0}, {1}", storeResult: "FMOVS F{0}, {1}",
		splat:         "VLD1R {1}, [V{0}.S4]",
		splatArgument: "FMOVS {1}, F{0}; VDUP V{0}.S[0], V{0}.S4",
		splatConstant: "MOVD ${1}, {r}; VLD1R ({r}), [V{0}.S4]",

		firstLanes: "MOVD {1}, {0}",
		loadFirst:  zero + "; " + partly("LOAD_FIRST", "FMOVQ (r), f", "FMOVD.P 8(r), f", "VLD1 (r), v.S[2]", "FMOVS (r), f"),
		storeFirst: partly("STORE_FIRST", "FMOVQ f, (r)", "FMOVD.P f, 8(r)", "VST1 v.S[2], (r)", "FMOVS f, (r)"),
		keepFirst: "MOVD $window<>+16(SB), {r}; SUB {2}<<2, {r}; FMOVQ ({r}), F{0}; " +
			"VBSL V{3}.B16, V{1}.B16, V{0}.B16",

		add: binary("FADD_4S", 0x4e20d400), sub: binary("FSUB_4S", 0x4ea0d400),
		mul: binary("FMUL_4S", 0x6e20dc00), div: binary("FDIV_4S", 0x6e20fc00),
		max: binary("FMAX_4S", 0x4e20f400), min: binary("FMIN_4S", 0x4ea0f400),
		sqrt: macro("FSQRT_4S", 0x6ea1f800) + "({1}, {0})", addProduct: words("VFMLA"),
		and: bytes("VAND"), or: bytes("VORR"), xor: bytes("VEOR"),
		addInt: words("VADD"), maxInt: binary("SMAX_4S", 0x4ea06400),
		shiftLeft: "VSHL ${2}, V{1}.S4, V{0}.S4", shiftRight: "VUSHR ${2}, V{1}.S4, V{0}.S4",

		ifLess: "FCMGT_4S({1}, {2}, {0})" + choose, ifAtMost: "FCMGE_4S({1}, {2}, {0})" + choose,
		ifEqual: binary("FCMEQ_4S", 0x4e20e400) + choose,
		even:    words("VUZP1"), odd: words("VUZP2"), zipLow: words("VZIP1"), zipHigh: words("VZIP2"),
		swap: []string{"VREV64 V{1}.S4, V{0}.S4", "VEXT $8, V{1}.B16, V{1}.B16, V{0}.B16"},
	}

	const (
		inPlace              = "({0}, {0})"
		loadWord, loadDouble = "FMOVS {1}, F{0}; ", "FMOVD {1}, F{0}; "
		widenHalves          = "VUXTL V{0}.H4, V{0}.S4"
		toSpare, storeDouble = "({0}, {v}); ", "FMOVD F{v}, {1}"
	)
	narrowWords := macro("XTN_4H", 0x0e612800) + toSpare
	t.conversionOps = conversionOps{
		loadUint8:    loadWord + "VUXTL V{0}.B8, V{0}.H8; " + widenHalves,
		loadInt8:     loadWord + macro("SXTL_8H", 0x0f08a400) + inPlace + "; " + macro("SXTL_4S", 0x0f10a400) + inPlace,
		loadUint16:   loadDouble + widenHalves,
		loadFloat16:  loadDouble + macro("FCVTL_4S", 0x0e217800) + inPlace,
		storeInt8:    narrowWords + macro("XTN_8B", 0x0e212800) + "({v}, {v}); FMOVS F{v}, {1}",
		storeUint16:  narrowWords + storeDouble,
		storeFloat16: macro("FCVTN_4H", 0x0e216800) + toSpare + storeDouble,
		intToFloat:   macro("SCVTF_4S", 0x4e21d800) + "({1}, {0})",
		floatToInt:   macro("FCVTNS_4S", 0x4e21a800) + "({1}, {0})",

		splatArgument64: loadDouble + "VDUP V{0}.D[0], V{0}.D2",
		loadWide:        loadDouble + macro("FCVTL_2D", 0x0e617800) + inPlace,
		storeNarrow:     macro("FCVTN_2S", 0x0e616800) + toSpare + storeDouble,
		add64:           binary("FADD_2D", 0x4e60d400), mul64: binary("FMUL_2D", 0x6e60dc00),
	}
	const ones = 1<<32 - 1
	t.preamble += "\n" + data("window", []uint32{ones, ones, ones, ones, 0, 0, 0, 0})
	return t
}

// neonAddress adds the index beforehand, since few vector loads take one.
func neonAddress(f *function, a address) string {
	if a.index != "" {
		a.base = reg(f.result('r', "ADD {2}<<{3}, {1}, {0}", a.base, a.index, a.shift))
	}
	if a.offset == 0 {
		return fmt.Sprintf("(%s)", a.base)
	}
	return fmt.Sprintf("%d(%s)", a.offset, a.base)
}
