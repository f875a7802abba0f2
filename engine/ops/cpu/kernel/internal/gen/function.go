package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"regexp"
	"strings"
)

// The virtual registers, and the operands that are not registers.
type (
	reg       string // a pointer or a count
	vec       string
	laneMask  string
	label     string
	immediate int
	// address is base + index<<shift + offset, in bytes.
	address struct {
		base, index   reg
		shift, offset int
	}
)

// floatSize is the number of bytes in a float32, and floatShift its logarithm.
const floatSize, floatShift = 4, 2

// function is a kernel as it is being written.
type function struct {
	*unit
	lines   []string
	offsets map[string]int // of arguments and results, by name
	names   int
}

// layOut places the arguments and results as Go's assembly convention does, and gives their size.
func (f *function) layOut(signature string) int {
	parsed, err := parser.ParseExpr("func" + signature)
	if err != nil {
		panic(fmt.Sprintf("signature %s: %v", signature, err))
	}
	f.offsets = map[string]int{}
	end := 0
	for _, list := range []*ast.FieldList{parsed.(*ast.FuncType).Params, parsed.(*ast.FuncType).Results} {
		if list == nil {
			continue
		}
		end = (end + 7) &^ 7
		for _, field := range list.List {
			size, align := 8, 8
			if name := types.ExprString(field.Type); name == "float32" {
				size, align = 4, 4
			} else if strings.HasPrefix(name, "[]") {
				size = 24
			}
			for _, name := range field.Names {
				f.offsets[name.Name] = (end + align - 1) &^ (align - 1)
				end = f.offsets[name.Name] + size
			}
		}
	}
	return end
}

// argument spells an argument, or the part of it that lies skip bytes in.
func (f *function) argument(name, part string, skip int) string {
	offset, ok := f.offsets[name]
	if !ok {
		panic("no argument is called " + name)
	}
	return fmt.Sprintf("%s%s+%d(FP)", name, part, offset+skip)
}

var placeholder = regexp.MustCompile(`\{\w\}`)

// emit fills in a template of the target.
func (f *function) emit(template string, operands ...any) {
	filled := map[string]string{}
	for i, operand := range operands {
		switch o := operand.(type) {
		case address:
			operand = f.address(f, o)
		case immediate:
			operand = fmt.Sprintf("$%d", int(o))
		}
		filled[fmt.Sprintf("{%d}", i)] = fmt.Sprint(operand)
	}
	text := placeholder.ReplaceAllStringFunc(template, func(name string) string {
		if filled[name] == "" {
			filled[name] = f.fresh(name[1])
		}
		return filled[name]
	})
	f.lines = append(f.lines, strings.Split(text, "; ")...)
}

// fresh gives a new register or label, by its letter in templates.
func (f *function) fresh(letter byte) string {
	f.names++
	switch letter {
	case 'v', 'w':
		return fmt.Sprintf("<v%d>", f.names)
	case 'r', 's':
		return fmt.Sprintf("<r%d>", f.names)
	case 'k':
		return fmt.Sprintf("<k%d>", f.names)
	case 'a':
		return fmt.Sprintf("l%d", f.names)
	}
	panic(fmt.Sprintf("a template lacks its operand {%c}", letter))
}

// result emits a template whose result is a new register of that class.
func (f *function) result(class byte, template string, operands ...any) string {
	r := f.fresh(class)
	f.emit(template, append([]any{r}, operands...)...)
	return r
}

func (f *function) integer(template string, operands ...any) reg {
	return reg(f.result('r', template, operands...))
}

// word loads an int or a pointer argument; base and length load those of a slice.
func (f *function) word(name string) reg   { return f.integer(f.loadWord, f.argument(name, "", 0)) }
func (f *function) base(name string) reg   { return f.integer(f.loadWord, f.argument(name, "_base", 0)) }
func (f *function) length(name string) reg { return f.integer(f.loadWord, f.argument(name, "_len", 8)) }

// field loads the first word of a struct's field, by its name in go_asm.h.
func (f *function) field(of reg, name string) reg {
	return f.integer(f.loadWord, fmt.Sprintf("%s(%s)", name, of))
}

// copyOf puts a register's value, or an immediate, in a new register.
func (f *function) copyOf(value any) reg { return f.integer(f.set, value) }

// update applies an integer operation to r, and gives r.
func (f *function) update(r reg, template string, operand any) reg {
	f.emit(template, r, operand)
	return r
}

// inBytes turns r from a count of float32 into one of bytes.
func (f *function) inBytes(r reg) reg { return f.update(r, f.shift, immediate(floatShift)) }

// advance moves pointers on by a number of bytes.
func (f *function) advance(bytes any, pointers ...reg) {
	for _, p := range pointers {
		f.update(p, f.plus, bytes)
	}
}

func (f *function) newLabel() label { return label(f.fresh('a')) }
func (f *function) place(l label)   { f.lines = append(f.lines, string(l)+":") }

// when runs body unless r is zero.
func (f *function) when(r reg, body func()) {
	skip := f.newLabel()
	f.emit(f.jumpIfZero, skip, r)
	body()
	f.place(skip)
}

// either runs the first body unless r is zero, and else the second.
func (f *function) either(r reg, body, otherwise func()) {
	end := f.newLabel()
	f.when(r, func() {
		body()
		f.emit(f.jump, end)
	})
	otherwise()
	f.place(end)
}

// repeat runs body count times, and leaves count at zero.
func (f *function) repeat(count reg, body func()) {
	f.when(count, func() {
		top := f.newLabel()
		f.place(top)
		body()
		f.emit(f.jumpUnlessZero, top, f.update(count, f.minus, immediate(1)))
	})
}

// while runs body and adds step to i for as long as i is below end.
func (f *function) while(i, end reg, step int, body func()) {
	top, test := f.newLabel(), f.newLabel()
	f.emit(f.jump, test)
	f.place(top)
	body()
	f.advance(immediate(step), i)
	f.place(test)
	f.emit(f.jumpIfLess, top, i, end)
}
