package table

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

// maxExact bounds the whole numbers that a float64 tells apart.
const maxExact = 1 << 53

var truths = map[string]float64{"true": 1, "false": 0}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parsePlain reads a number as programs write it, and gives its decimal mark, or 0 if it has none.
func parsePlain(text []byte) (v float64, mark byte, ok bool) {
	var whole uint64
	digits, before, start := 0, 0, 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		start = 1
	}
	for _, c := range text[start:] {
		switch {
		case c-'0' < 10:
			whole = whole*10 + uint64(c-'0')
			digits++
		case mark == 0 && (c == '.' || c == ','):
			mark, before = c, digits
		case c|0x20 == 'e' && digits > 0:
			return parseLong(text, mark)
		default:
			return 0, 0, false
		}
	}
	if digits >= len(powersOfTen) {
		return parseLong(text, mark)
	}
	// Both operands are exact, so the quotient is the correctly rounded number.
	v = float64(int64(whole))
	if mark != 0 {
		v /= powersOfTen[digits-before]
	}
	if start == 1 && text[0] == '-' {
		v = -v
	}
	return v, mark, digits > 0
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
