package table

import (
	"encoding/binary"
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// maxExact bounds the whole numbers that a float64 tells apart.
const maxExact = 1 << 53

var truths = map[string]float64{"true": 1, "false": 0}

// parsePlain reads a number as programs write it, and gives its decimal mark, or 0 if it has none.
func parsePlain(text []byte) (v float64, mark byte, ok bool) {
	const mostDigits = 19 // that a uint64 always holds
	start := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		start = 1
	}
	whole, end := addDigits(0, text, start)
	digits, decimals := end-start, 0
	if end < len(text) && (text[end] == '.' || text[end] == ',') {
		mark, start = text[end], end+1
		whole, end = addEights(whole, text, start)
		whole, end = addDigits(whole, text, end)
		digits, decimals = digits+end-start, end-start
	}
	if digits == 0 {
		return 0, 0, false
	}
	if end < len(text) {
		if text[end]|0x20 != 'e' {
			return 0, 0, false
		}
		exponent, err := strconv.ParseInt(string(text[end+1:]), 10, 16)
		if decimals -= int(exponent); err != nil {
			return parseLong(text, mark)
		}
	}
	if digits > mostDigits || uint(decimals) >= uint(len(powersOfFive)) {
		return parseLong(text, mark)
	}
	const mostExactDecimals = 22
	switch v = float64(int64(whole)); {
	case whole >= maxExact || decimals > mostExactDecimals:
		v = shifted(whole, decimals)
	case decimals > 0: // both operands are exact, so the quotient is correctly rounded
		v /= math.Pow10(decimals)
	}
	if text[0] == '-' {
		v = -v
	}
	return v, mark, true
}

// addDigits appends the digits from text[i] on to a number, and says where they end.
func addDigits(number uint64, text []byte, i int) (uint64, int) {
	for ; i < len(text) && text[i]-'0' < 10; i++ {
		number = number*10 + uint64(text[i]-'0')
	}
	return number, i
}

// addEights is addDigits for as long as there are eight digits more, which it takes at once.
func addEights(number uint64, text []byte, i int) (uint64, int) {
	const ones = 0x0101010101010101 // a 1 in each byte
	for ; i+8 <= len(text); i += 8 {
		v := binary.LittleEndian.Uint64(text[i:]) ^ '0'*ones
		if (v|(v+6*ones))&(0xf0*ones) != 0 {
			break
		}
		// Neighbours join: digits to pairs, pairs to fours, fours to all.
		v = (v*10 + v>>8) & 0x00ff00ff00ff00ff
		v = (v*100 + v>>16) & 0x0000ffff0000ffff
		number = number*1e8 + (v*1e4+v>>32)&0xffffffff
	}
	return number, i
}

// powersOfFive are all that a uint64 holds.
var powersOfFive = func() (powers [28]uint64) {
	for i, power := 0, uint64(1); i < len(powers); i, power = i+1, power*5 {
		powers[i] = power
	}
	return powers
}()

// shifted is whole / 10^decimals, correctly rounded. The quotient by the power of five has over 60
// bits, the last of which stands for the remainder, so rounding it rounds the exact one.
func shifted(whole uint64, decimals int) float64 {
	const mantissaBits, bias = 52, 1023
	up, divisorUp := bits.LeadingZeros64(whole), bits.LeadingZeros64(powersOfFive[decimals])
	quotient, rest := bits.Div64(whole<<up>>2, whole<<up<<62, powersOfFive[decimals]<<divisorUp)
	return float64(int64(quotient|min(rest, 1))) * math.Float64frombits(uint64(bias+divisorUp-up-62-decimals)<<mantissaBits)
}

func parseLong(text []byte, mark byte) (float64, byte, bool) {
	if mark == ',' {
		text = []byte(strings.Replace(string(text), ",", ".", 1))
	}
	v, err := strconv.ParseFloat(string(text), 64)
	return v, mark, err == nil
}

// groupings are the ways to set off thousands, with the decimal mark that each implies.
var groupings = []struct {
	form  *regexp.Regexp
	group string
	mark  byte
}{
	{regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`), ",", '.'},
	{regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`), ".", ','},
	{regexp.MustCompile(`^[-+]?[1-9]\d{0,2}( \d{3})+([.,]\d+)?$`), " ", 0},
	{regexp.MustCompile(`^[-+]?[1-9]\d{0,2}('\d{3})+([.,]\d+)?$`), "'", 0},
}

var typography = strings.NewReplacer("−", "-", "\u00a0", " ", "\u202f", " ", "’", "'")

// parseWritten reads a number as people write it, where parsePlain has failed.
func parseWritten(text string) (v float64, mark byte, ok bool) {
	if v, ok := truths[strings.ToLower(text)]; ok {
		return v, 0, true
	}
	text = typography.Replace(width.Fold.String(text)) // not NFKC, which would make 102 of 10²
	for _, g := range groupings {
		if g.form.MatchString(text) && (g.mark == 0 || strings.Count(text, ",")+strings.Count(text, ".") > 1) {
			v, mark, ok = parsePlain([]byte(strings.ReplaceAll(text, g.group, "")))
			return v, max(mark, g.mark), ok
		}
	}
	return parsePlain([]byte(text))
}

// twoFaced matches a number whose mark may as well set off thousands.
var twoFaced = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
