package table

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// read gives the numbers in the columns a and b.
func read(text string, wanted ...string) (values []float64, err error) {
	r, err := OpenText(strings.NewReader(text), wanted)
	if err != nil {
		return nil, err
	}
	var columns []int
	for _, name := range []string{"a", "b"} {
		columns = append(columns, slices.IndexFunc(r.Columns(), func(c string) bool { return Key(c) == name }))
	}
	if slices.Contains(columns, -1) {
		return nil, fmt.Errorf("the columns are %q", r.Columns())
	}
	for err = r.Next(); err == nil; err = r.Next() {
		values = append(values, 0, 0)
		if err := r.Numbers(columns, values[len(values)-2:]); err != nil {
			return nil, err
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return values, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\tb\r\n1\t-2.5\r\n1234.5\t4\r\n")
	for _, text := range []string{
		"\ufeffa,b\r\n1,-2.5\r1234.5,4",
		utf16,
		"sep=;\nA ; B\n1;-2,5\n1.234,5;4\n;\n",
		"a|b\n1|−2,5\n1\u00a0234,5|４\n",
		"Results, March\n\n \"a\", \"b\" ,\n\"1\", \"-2.5\",\n   \n\"1,234.5\",4e0,\n",
		"Export,,\nRows,2,\n,,\nb,note,a\n-2.5,\"x;\"\"y\"\"\nz\",1\n4,5\" disk,1234.5\n",
		"a,note,b\n1,x;y,-2.5\n1234.5,u;v,4\n",
	} {
		for _, wanted := range [][]string{nil, {"a"}} {
			if strings.HasPrefix(text, "Results") || strings.HasPrefix(text, "Export") {
				wanted = []string{"a"} // only a name tells these titles from a header
			}
			if got, err := read(text, wanted...); err != nil || !slices.Equal(got, []float64{1, -2.5, 1234.5, 4}) {
				t.Errorf("%q gives %v, %v", text, got, err)
			}
		}
	}
}

func TestDoubtIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\"1,234\",2\n":     "may have a decimal mark or a thousands separator",
		"a;b\n1.234;2\n":         "may have a decimal mark or a thousands separator",
		"a;b\n1.234;2,5\n":       `but "1.234" in row 2 a decimal point`,
		"a,b\n1,2,5\n":           "row 2, which begins with \"1\", has 3 cells",
		"a,b\n1,2\n3\n":          "has 1 cells",
		"a,b\n1,2\n\"3,4\n5,6\n": "row 3 has a quote that is never closed",
		"a,b\nkg,m\n1,2\n":       `row 2, column "a": "kg" is not a number`,
		"a,b\n0x10,10²\n":        "is not a number",
		"a,b\n1,10²\n":           "is not a number",
		"0,1,2\n3,4,5\n":         "may be a header or data",
	} {
		if _, err := read(text, "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives the error %v, want one with %q", text, err, want)
		}
	}
}

// FuzzScanner holds the scanner against encoding/csv, with a buffer that ends within rows.
func FuzzScanner(f *testing.F) {
	f.Add("a,\"b\"\"c\",d\r\n\"x\ny\",,\"\"\n1,2")
	f.Fuzz(func(t *testing.T, text string) {
		oracle := csv.NewReader(strings.NewReader(text))
		oracle.FieldsPerRecord = -1
		records, err := oracle.ReadAll()
		if err != nil || strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\x00") {
			return
		}
		s := scanner{in: strings.NewReader(text), separator: ',', buffer: make([]byte, 1)}
		for _, want := range records {
			if strings.TrimSpace(strings.Join(want, "")) == "" {
				continue
			}
			if err := s.next(); err != nil || len(s.cells) != len(want) {
				t.Fatalf("got %d cells and %v, want %q", len(s.cells), err, want)
			}
			for i := range want {
				if got := strings.ReplaceAll(string(s.cell(i)), "\r\n", "\n"); got != strings.TrimSpace(want[i]) {
					t.Fatalf("got %q, want %q", got, want[i])
				}
			}
		}
		if err := s.next(); !errors.Is(err, io.EOF) {
			t.Fatalf("got %v after the last row", err)
		}
	})
}

func FuzzParsePlain(f *testing.F) {
	for _, text := range []string{"-0", "0.1", "123456789.012345", "0.30000000000000004", "1e-7", "5.", ".", "1e1_0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, _, ok := parsePlain([]byte(text)); ok {
			want, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
			if err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%q gives %v, want %v, %v", text, got, want, err)
			}
		}
	})
}

func TestNumbersAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		whole := random.Uint64() >> random.IntN(64)
		if random.IntN(2) == 0 { // beside or at the middle between two floats
			whole = (random.Uint64()>>10|1<<53|1)*powersOfFive[random.IntN(4)] + random.Uint64N(3) - 1
		}
		digits := strconv.FormatUint(whole, 10)
		point := len(digits) - random.IntN(len(digits)+1)>>random.IntN(3)
		text := digits[:point] + "." + digits[point:] + []string{"", "", "e-07", "E+2", "e-25"}[random.IntN(5)]
		want, _ := strconv.ParseFloat(text, 64)
		if got, _, ok := parsePlain([]byte(text)); !ok || got != want {
			t.Fatalf("%s is read as %v, want %v", text, got, want)
		}
	}
}
