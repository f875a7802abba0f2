package data

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"bbnode/engine/ops/data/internal/matrix"
	"bbnode/engine/ops/data/internal/table"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// labels are a file's labels as it has them: numbers, NaN where one is missing, or names.
type labels struct {
	path  string
	shape []int // of one row's
	place func(row int) string

	values []float64
	// named is 0 for a row whose label is a number, and else 1 more than the place of its name in
	// names. It is nil for an array, which can hold no names.
	named []int32
	names []string
	known map[string]int32
}

func arrayLabels(path string, m *matrix.Matrix, shape []int) *labels {
	width := tensor.Count(shape)
	ls := &labels{path: path, shape: shape, place: arrayRow, values: make([]float64, m.Len()*width)}
	for row := range m.Len() {
		tensor.ConvertInto(ls.values[row*width:], m.Tensor(row))
	}
	return ls
}

func (ls *labels) addNumber(v float64) {
	ls.values, ls.named = append(ls.values, v), append(ls.named, 0)
}

// addName adds a label that is text, unless it spells a number.
func (ls *labels) addName(name string) error {
	id, ok := ls.known[name]
	if !ok {
		if v, ok := table.NumberOf(name); ok {
			ls.addNumber(v)
			return nil
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the label %s %w", table.Quote(name), table.ErrEncoding)
		}
		if len(ls.names) == maxClasses {
			return fmt.Errorf("there are more than %d different labels; check that label names the right column", maxClasses)
		}
		if ls.known == nil {
			ls.known = map[string]int32{}
		}
		ls.names = append(ls.names, name)
		id = int32(len(ls.names))
		ls.known[name] = id
	}
	ls.values, ls.named = append(ls.values, 0), append(ls.named, id)
	return nil
}

// name is the text of a label that is no number.
func (ls *labels) name(i int) (string, bool) {
	if ls.named == nil || ls.named[i] == 0 {
		return "", false
	}
	return ls.names[ls.named[i]-1], true
}

func (ls *labels) text(i int) string {
	if name, ok := ls.name(i); ok {
		return name
	}
	return strconv.FormatFloat(ls.values[i], 'f', -1, 64)
}

// distinct gives the different labels: numbers by value, then names in alphabetical order.
func (ls *labels) distinct() []string {
	numbers, byKey := map[float64]bool{}, map[string]string{}
	for i, v := range ls.values {
		if _, isName := ls.name(i); !isName && !math.IsNaN(v) && len(numbers) <= maxClasses {
			numbers[v] = true
		}
	}
	for _, name := range slices.Backward(ls.names) {
		byKey[table.Key(name)] = name
	}
	var all []string
	for _, v := range slices.Sorted(maps.Keys(numbers)) {
		all = append(all, strconv.FormatFloat(v, 'f', -1, 64))
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		all = append(all, byKey[key])
	}
	return all
}

// targets turns labels into what the loss takes. It also gives the rows to drop for lack of one.
func (l *loader) targets(ls *labels) (targets *tensor.Tensor, unlabelled map[int]bool, err error) {
	if ls == nil {
		return nil, nil, nil
	}
	shape, err := fit(ls.shape, l.target)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: a row has %d labels, but the loss takes %v; classes go by number, not one-hot, and only cross_entropy takes one class for several outputs",
			ls.path, tensor.Count(ls.shape), l.target)
	}
	if err := l.settleClasses(ls); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", ls.path, err)
	}
	width, convert := tensor.Count(shape), l.converter(ls)
	values, unlabelled := make([]float64, len(ls.values)), map[int]bool{}
	for i, v := range ls.values {
		switch {
		case !math.IsNaN(v):
			values[i], err = convert(i)
		case l.Missing == missingDrop:
			unlabelled[i/width] = true
		default:
			err = errors.New(`the label is missing; fill it in, or set missing = "drop" in the job's [data] table`)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %s: %w", ls.path, ls.place(i/width), err)
		}
	}
	return tensor.Of(values, append([]int{len(values) / width}, shape...)...).Cast(l.target.Elem), unlabelled, nil
}

// settleClasses numbers the names among the labels where the job does not, and no site can disagree.
func (l *loader) settleClasses(ls *labels) error {
	if len(l.Classes) > 0 || len(ls.names) == 0 || l.labelled && l.classCount == 0 {
		return nil
	}
	names := ls.distinct()
	if l.labelled && (!l.shared || len(names) != l.classCount) {
		row := slices.IndexFunc(ls.named, func(id int32) bool { return id != 0 })
		return fmt.Errorf("%s: the label %s is a name, and the job does not say which of the network's %d classes has it. "+
			"List them all in the job's [data] table, as bbnode init --data does; this file has classes = [%s]",
			ls.place(row), table.Quote(ls.text(row)), l.classCount, quoteSome(names))
	}
	l.Classes = names
	return nil
}

// converter gives the function from a label, which is not missing, to the number for the loss.
func (l *loader) converter(ls *labels) func(i int) (float64, error) {
	// An array can only hold a class's place in the list, unless the names are numbers themselves.
	isNumber := func(name string) bool { _, ok := table.NumberOf(name); return ok }
	if len(l.Classes) > 0 && (ls.named != nil || slices.ContainsFunc(l.Classes, isNumber)) {
		byKey, byText := positions(l.Classes), map[string]int{}
		return func(i int) (float64, error) {
			text := ls.text(i)
			class, ok := byText[text]
			if !ok {
				if class, ok = byKey[table.Key(text)]; !ok {
					return 0, fmt.Errorf("the label %s is not among the classes %s%s", table.Quote(text), quoteSome(l.Classes), suggest.Hint(text, l.Classes))
				}
				byText[text] = class
			}
			return float64(class), nil
		}
	}
	return func(i int) (float64, error) {
		if name, ok := ls.name(i); ok {
			return 0, fmt.Errorf("the label %s is not a number, and the model's loss predicts numbers", table.Quote(name))
		}
		return ls.values[i], l.checkLabel(ls.values[i])
	}
}

func (l *loader) checkLabel(v float64) error {
	switch last := float64(l.classCount - 1); {
	case math.Abs(v) > math.MaxFloat32:
		return fmt.Errorf("the label %v is too large to compute with", v)
	case l.classCount == 0:
	case l.target.Elem.IsFloat():
		if v < 0 || v > 1 {
			return fmt.Errorf("the label %v is not from 0 to 1; for two classes of other names, list them as classes in the job's [data] table", v)
		}
	case v < 0 || v > last || v != math.Trunc(v):
		return fmt.Errorf("the label %v is not one of the network's classes, 0 to %v; for classes of other names, list them as classes in the job's [data] table", v, last)
	}
	return nil
}

// quoteSome lists names for a message.
func quoteSome(names []string) string {
	const most = 40
	return suggest.Few(names, most, table.Quote)
}
