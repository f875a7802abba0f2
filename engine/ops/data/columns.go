package data

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"bbnode/engine/ops/data/internal/table"
	"bbnode/ir/suggest"
)

// header finds a table's columns by name.
type header struct {
	names []string
	at    map[string][]int
}

func newHeader(names []string) header {
	h := header{names, map[string][]int{}}
	for i, name := range names {
		key := table.Key(name)
		h.at[key] = append(h.at[key], i)
	}
	return h
}

func (h header) has(name string) bool { return len(h.at[table.Key(name)]) > 0 }

// find gives the column that the setting key names.
func (h header) find(key, name string) (int, error) {
	switch at := h.at[table.Key(name)]; len(at) {
	case 0:
		return 0, fmt.Errorf("there is no column %q%s, which the job's [data] table needs as its %s; the columns are %s",
			name, suggest.Hint(name, h.names), key, quoteSome(h.names))
	case 1:
		return at[0], nil
	default:
		return 0, fmt.Errorf("columns %d and %d are both named %s; rename one", at[0]+1, at[1]+1, table.Quote(name))
	}
}

// candidates are the columns that could be features: not the label, nor one that has no name, such
// as the index that pandas writes.
func (h header) candidates(label string) []string {
	label = table.Key(label)
	return slices.DeleteFunc(slices.Clone(h.names), func(name string) bool {
		key := table.Key(name)
		return key == "" || key == label || key == "unnamed: 0" || key == "__index_level_0__"
	})
}

// chooseFeatures gives the columns that the network takes, in its order. If the job does not list
// them, the order must be beyond doubt: their names number them, or no other site has a table.
func (l *loader) chooseFeatures(h header, src *source) ([]string, error) {
	if len(l.Features) > 0 {
		return l.Features, nil
	}
	names, want := h.candidates(l.Label), rowWidth(l.input)
	numbered := series(names)
	switch {
	case len(names) == 0:
		return nil, errors.New("the table has no columns besides its label")
	case len(numbered) == len(names):
		return numbered, nil
	case len(numbered) == want && want > 1:
		inSeries := positions(numbered)
		others := slices.DeleteFunc(names, func(name string) bool { _, ok := inSeries[table.Key(name)]; return ok })
		src.notes = append(src.notes, fmt.Sprintf("%s: the network takes the %d numbered columns; %s left out", src.path, want, quoteSome(others)))
		return numbered, nil
	case want > 0 && len(names) != want:
		return nil, fmt.Errorf("the network takes %d values, but the table has %d columns besides %q: %s. "+
			"List the features in the job's [data] table, as bbnode init --data does", want, len(names), l.Label, quoteSome(names))
	case !l.shared:
		return nil, fmt.Errorf("the job does not say in which order to take the columns, and other sites may have another. "+
			"Add to its [data] table, as bbnode init --data does: features = [%s]", quoteSome(names))
	}
	l.Features = names
	return names, nil
}

var digitRun = regexp.MustCompile(`\d{1,9}`)

// series gives the largest group of names that differ only in their numbers, such as p0 to p63 or
// 1x1 to 28x28, in the order of those. It gives nil unless they count from 0 or 1 without a gap.
func series(names []string) []string {
	groups, numbers := map[string][]string{}, map[string][]int{}
	var largest []string
	for _, name := range names {
		stem := digitRun.ReplaceAllStringFunc(table.Key(name), func(digits string) string {
			n, _ := strconv.Atoi(digits)
			numbers[name] = append(numbers[name], n)
			return "0"
		})
		if groups[stem] = append(groups[stem], name); len(groups[stem]) > len(largest) {
			largest = groups[stem]
		}
	}
	if len(largest) == 0 || len(numbers[largest[0]]) == 0 || len(positions(largest)) < len(largest) {
		return nil
	}
	slices.SortFunc(largest, func(a, b string) int { return slices.Compare(numbers[a], numbers[b]) })
	first, last := numbers[largest[0]], numbers[largest[len(largest)-1]]
	if len(largest) == 1 && first[0] > 1 {
		return nil
	}
	// The names must be all that an odometer shows from the first to the last.
	shown := slices.Clone(first)
	for _, name := range largest {
		if !slices.Equal(numbers[name], shown) {
			return nil
		}
		for i := len(shown) - 1; i >= 0; i-- {
			if first[i] > 1 && first[i] != last[i] {
				return nil
			}
			if shown[i]++; shown[i] <= last[i] {
				break
			}
			shown[i] = first[i]
		}
	}
	return largest
}
