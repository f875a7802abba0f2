package shape

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"bbnode/ir"
)

// maxSymbols bounds the text of a product, which repeated squaring would double each time.
const maxSymbols = 256

// Term is an integer as far as it is known before the program runs: a number, or a number times
// symbolic sizes, such as 4*batch. The zero Term is unknown.
type Term struct {
	known   bool
	factor  int64
	symbols string // sorted, and joined by "*"
}

// Number is the term for n.
func Number(n int64) Term { return Term{known: true, factor: n} }

// TermOf is the size of d. It reads symbols such as "4*batch" as the products that they are.
func TermOf(d ir.Dim) Term {
	switch {
	case d.Known():
		return Number(int64(d.Size))
	case d.Symbol == "":
		return Term{}
	case strings.ContainsAny(d.Symbol, "+-/(") || strings.Contains(d.Symbol, "**"):
		return Term{} // an exporter's expression that is no plain product
	}
	t := Number(1)
	for part := range strings.SplitSeq(d.Symbol, "*") {
		if part == "" || part[0] > '9' {
			t = t.Mul(Term{true, 1, part})
		} else if n, err := strconv.ParseInt(part, 10, 64); err == nil {
			t = t.Mul(Number(n))
		} else {
			return Term{}
		}
	}
	return t
}

// Product is the number of elements in a shape.
func Product(shape []ir.Dim) Term {
	t := Number(1)
	for _, d := range shape {
		t = t.Mul(TermOf(d))
	}
	return t
}

// Known reports whether t is a number or a product.
func (t Term) Known() bool { return t.known }

// Number is the value of t, and false if t is unknown or has symbols.
func (t Term) Number() (int64, bool) { return t.factor, t.known && t.symbols == "" }

// Dim is the dimension of size t.
func (t Term) Dim() ir.Dim {
	switch {
	case !t.known || t.factor < 0:
		return ir.Symbol("")
	case t.symbols == "":
		return ir.Dim{Size: int(t.factor)}
	case t.factor == 1:
		return ir.Symbol(t.symbols)
	}
	return ir.Symbol(strconv.FormatInt(t.factor, 10) + "*" + t.symbols)
}

// Add is t + u, which is known only if they have the same symbols or one is 0.
func (t Term) Add(u Term) Term {
	sum := t.factor + u.factor
	switch {
	case t == Number(0):
		return u
	case u == Number(0):
		return t
	case !t.known || !u.known || t.symbols != u.symbols || (sum > t.factor) != (u.factor > 0):
		return Term{}
	}
	return term(sum, t.symbols)
}

// Sub is t - u.
func (t Term) Sub(u Term) Term { return t.Add(u.Mul(Number(-1))) }

// Mul is t * u.
func (t Term) Mul(u Term) Term {
	if !t.known || !u.known || len(t.symbols)+len(u.symbols) > maxSymbols ||
		math.Abs(float64(t.factor)*float64(u.factor)) >= math.MaxInt64 {
		return Term{}
	}
	if t.symbols == "" || u.symbols == "" {
		return term(t.factor*u.factor, t.symbols+u.symbols)
	}
	symbols := slices.Sorted(strings.SplitSeq(t.symbols+"*"+u.symbols, "*"))
	return term(t.factor*u.factor, strings.Join(symbols, "*"))
}

// Div is t / u. Numbers are divided toward zero; a product must divide exactly.
func (t Term) Div(u Term) Term {
	if !t.known || !u.known || u.factor == 0 || t.symbols != "" && t.factor%u.factor != 0 {
		return Term{}
	}
	if u.symbols == "" {
		return term(t.factor/u.factor, t.symbols)
	}
	left := strings.Split(t.symbols, "*")
	for symbol := range strings.SplitSeq(u.symbols, "*") {
		i := slices.Index(left, symbol)
		if i < 0 {
			return Term{}
		}
		left = slices.Delete(left, i, i+1)
	}
	return term(t.factor/u.factor, strings.Join(left, "*"))
}

// Equal is 1 if t and u are equal and 0 if they differ, for all sizes above 0; else it is unknown.
func (t Term) Equal(u Term) Term {
	switch {
	case !t.known || !u.known:
		return Term{}
	case t == u:
		return Number(1)
	case t.symbols == u.symbols || (t.factor < 0) != (u.factor < 0):
		return Number(0)
	}
	return Term{}
}

func term(factor int64, symbols string) Term {
	if factor == 0 {
		return Number(0)
	}
	return Term{true, factor, symbols}
}

// Table gives each symbol a negative size of its own, so that this package's functions can carry
// symbols from their inputs to their results. The zero Table is ready for use.
type Table struct{ symbols []string }

// Sizes gives a shape as numbers, and nil for an unknown rank.
func (t *Table) Sizes(shape []ir.Dim) []int {
	if shape == nil {
		return nil
	}
	sizes := ir.Sizes(shape)
	for i, d := range shape {
		if d.Known() || d.Symbol == "" {
			continue
		}
		if !slices.Contains(t.symbols, d.Symbol) {
			t.symbols = append(t.symbols, d.Symbol)
		}
		sizes[i] = Unknown - 1 - slices.Index(t.symbols, d.Symbol)
	}
	return sizes
}

// Dims undoes [Table.Sizes]. Its result has a known rank.
func (t *Table) Dims(sizes []int) []ir.Dim {
	dims := ir.Dims(sizes...)
	for i, size := range sizes {
		if index := Unknown - 1 - size; index >= 0 && index < len(t.symbols) {
			dims[i].Symbol = t.symbols[index]
		}
	}
	return dims
}
