package main

import (
	"fmt"
	"math"
	"strings"
)

// amd64 has what AVX2 and AVX-512 spell alike but for the prefix of their vector registers.
func amd64(prefix string) *target {
	sized := strings.NewReplacer("V{", prefix+"{").Replace
	binary := func(op string) string { return sized(op + " V{2}, V{1}, V{0}") }
	from := func(op string) string { return sized(op + " {1}, V{0}") }
	unary := func(op string) string { return sized(op + " V{1}, V{0}") }
	return &target{
		arch:      "amd64",
		registers: map[byte][]string{'r': append(strings.Fields("AX BX CX DX SI DI"), numbered("R", 8, 15)...)},
		address: func(_ *function, a address) string {
			text := fmt.Sprintf("(%s)", a.base)
			if a.offset != 0 {
				text = fmt.Sprint(a.offset) + text
			}
			if a.index != "" {
				text += fmt.Sprintf("(%s*%d)", a.index, 1<<a.shift)
			}
			return text
		},
		integerOps: integerOps{
			loadWord: "MOVQ {1}, {0}", loadInt32: "MOVLQSX {1}, {0}", set: "MOVQ {1}, {0}",
			plus: "ADDQ {1}, {0}", minus: "SUBQ {1}, {0}", mask: "ANDQ {1}, {0}", shift: "SHLQ {1}, {0}",
			atLeast: "MOVQ {1}, {r}; CMPQ {0}, {r}; CMOVQLT {r}, {0}",
			atMost:  "MOVQ {1}, {r}; CMPQ {0}, {r}; CMOVQGT {r}, {0}",
			jump:    "JMP {0}", jumpIfLess: "CMPQ {1}, {2}; JLT {0}",
			jumpIfZero: "TESTQ {1}, {1}; JEQ {0}", jumpUnlessZero: "TESTQ {1}, {1}; JNE {0}",
			prefetch: "PREFETCHT1 {0}", ret: "VZEROUPPER; RET",
		},
		vectorOps: vectorOps{
			zero: sized("VXORPS V{0}, V{0}, V{0}"), move: unary("VMOVAPS"),
			load: from("VMOVUPS"), store: sized("VMOVUPS V{0}, {1}"), storeResult: "VMOVSS X{0}, {1}",
			splat: from("VBROADCASTSS"), splatArgument: from("VBROADCASTSS"), splatConstant: from("VBROADCASTSS"),
			add: binary("VADDPS"), sub: binary("VSUBPS"), mul: binary("VMULPS"), div: binary("VDIVPS"),
			sqrt: unary("VSQRTPS"), max: binary("VMAXPS"), min: binary("VMINPS"), addProduct: binary("VFMADD231PS"),
			and: binary("VANDPS"), or: binary("VORPS"), xor: binary("VXORPS"),
			addInt: binary("VPADDD"), maxInt: binary("VPMAXSD"),
			shiftLeft: unary("VPSLLD ${2},"), shiftRight: unary("VPSRLD ${2},"),
			swap: []string{unary("VPERMILPS $0xb1,"), unary("VPERMILPS $0x4e,")},
		},
		conversionOps: conversionOps{
			loadUint8: from("VPMOVZXBD"), loadInt8: from("VPMOVSXBD"), loadUint16: from("VPMOVZXWD"),
			loadFloat16: from("VCVTPH2PS"), storeFloat16: sized("VCVTPS2PH $0, V{0}, {1}"),
			intToFloat: unary("VCVTDQ2PS"), floatToInt: unary("VCVTPS2DQ"),
			splatArgument64: from("VBROADCASTSD"), loadWide: from("VCVTPS2PD"),
			add64: binary("VADDPD"), mul64: binary("VMULPD"),
		},
	}
}

// The predicates of VCMPPS that are false for NaN.
const (
	predicateEqual  = 0
	predicateLess   = 17
	predicateAtMost = 18
)

func avx2() *target {
	t := amd64("Y")
	t.name, t.lanes, t.tileRows, t.tileVectors, t.dotRows = "AVX2", 8, 6, 2, 2
	t.registers['v'], t.maskClass = numbered("", 0, 15), 'v'

	// A mask is a window on eight words of ones followed by eight of zeros.
	window := make([]uint32, 16)
	for i := range 8 {
		window[i] = math.MaxUint32
	}
	t.preamble = data("window", window)
	t.firstLanes = "LEAQ window<>+32(SB), {r}; MOVQ {1}, {s}; NEGQ {s}; VMOVUPS ({r})({s}*4), Y{0}"
	t.loadFirst = "VMASKMOVPS {1}, Y{2}, Y{0}"
	t.storeFirst = "VMASKMOVPS Y{0}, Y{2}, {1}"
	t.keepFirst = "VBLENDVPS Y{2}, Y{1}, Y{3}, Y{0}"

	choose := func(predicate int) string {
		return fmt.Sprintf("VCMPPS $%d, Y{2}, Y{1}, Y{0}; VBLENDVPS Y{0}, Y{3}, Y{4}, Y{0}", predicate)
	}
	t.ifLess, t.ifAtMost, t.ifEqual = choose(predicateLess), choose(predicateAtMost), choose(predicateEqual)
	t.even = "VSHUFPS $0x88, Y{2}, Y{1}, Y{0}; VPERMPD $0xd8, Y{0}, Y{0}"
	t.odd = "VSHUFPS $0xdd, Y{2}, Y{1}, Y{0}; VPERMPD $0xd8, Y{0}, Y{0}"
	const unpack = "VUNPCKLPS Y{2}, Y{1}, Y{0}; VUNPCKHPS Y{2}, Y{1}, Y{v}; "
	t.zipLow = unpack + "VINSERTF128 $1, X{v}, Y{0}, Y{0}"
	t.zipHigh = unpack + "VPERM2F128 $0x31, Y{v}, Y{0}, Y{0}"
	t.swap = append(t.swap, "VPERM2F128 $1, Y{1}, Y{1}, Y{0}")

	const upper = "VEXTRACTI128 $1, Y{0}, X{v}; "
	t.storeInt8 = upper + "VPACKSSDW X{v}, X{0}, X{v}; VPACKSSWB X{v}, X{v}, X{v}; VMOVQ X{v}, {1}"
	t.storeUint16 = upper + "VPACKUSDW X{v}, X{0}, X{v}; VMOVDQU X{v}, {1}"
	t.storeNarrow = "VCVTPD2PSY Y{0}, X{v}; VMOVUPS X{v}, {1}"
	return t
}

func avx512() *target {
	t := amd64("Z")
	t.name, t.lanes, t.tileRows, t.tileVectors, t.dotRows = "AVX512", 16, 8, 3, 6
	t.registers['v'], t.registers['k'], t.maskClass = numbered("", 0, 31), numbered("K", 1, 7), 'k'

	t.firstLanes = "MOVQ $-1, {r}; BZHIQ {1}, {r}, {r}; KMOVW {r}, {0}"
	t.loadFirst = "VMOVUPS.Z {1}, {2}, Z{0}"
	t.storeFirst = "VMOVUPS Z{0}, {2}, {1}"
	t.keepFirst = "VBLENDMPS Z{1}, Z{3}, {2}, Z{0}"

	choose := func(predicate int) string {
		return fmt.Sprintf("VCMPPS $%d, Z{2}, Z{1}, {k}; VBLENDMPS Z{3}, Z{4}, {k}, Z{0}", predicate)
	}
	t.ifLess, t.ifAtMost, t.ifEqual = choose(predicateLess), choose(predicateAtMost), choose(predicateEqual)
	permute := func(name string, source func(lane uint32) uint32) string {
		lanes := make([]uint32, t.lanes)
		for i := range lanes {
			lanes[i] = source(uint32(i))
		}
		t.preamble += data(name, lanes)
		return "VMOVUPS " + name + "<>(SB), Z{0}; VPERMI2PS Z{2}, Z{1}, Z{0}"
	}
	t.even = permute("even", func(i uint32) uint32 { return 2 * i })
	t.odd = permute("odd", func(i uint32) uint32 { return 2*i + 1 })
	t.zipLow = permute("zipLow", func(i uint32) uint32 { return i/2 + i%2*16 })
	t.zipHigh = permute("zipHigh", func(i uint32) uint32 { return 8 + i/2 + i%2*16 })
	t.swap = append(t.swap, "VSHUFF32X4 $0xb1, Z{1}, Z{1}, Z{0}", "VSHUFF32X4 $0x4e, Z{1}, Z{1}, Z{0}")

	t.storeInt8 = "VPMOVDB Z{0}, {1}"
	t.storeUint16 = "VPMOVDW Z{0}, {1}"
	t.storeNarrow = "VCVTPD2PS Z{0}, Y{v}; VMOVUPS Y{v}, {1}"
	return t
}
