package data

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"

	"bbnode/engine/ops/data/internal/table"
)

// maxCategories is the most values that a column of text may have to be proposed as a feature.
const maxCategories = 100

// usualLabels are tried in turn where a table has no column of the default name.
var usualLabels = []string{"target", "class", "y"}

var identifier = regexp.MustCompile(`^(.*[ _.-])?id$|^index$`)

// columnSurvey is what one column of a table holds.
type columnSurvey struct {
	name           string
	column         int
	numbers, texts int
	values         map[string]string // by key; it stops growing past maxCategories
}

func (c *columnSurvey) isText() bool { return c.texts > c.numbers }

// inspectColumns chooses the label, features and categories of a table, for a network that takes
// width values. It does nothing for other data.
func (s *Survey) inspectColumns(path string, hasLabel bool, width int) error {
	in, err := openInput(path)
	if err != nil {
		return err
	}
	defer in.Close()
	if in.kind != kindText && in.kind != kindParquet {
		return nil
	}
	set := s.Settings
	r, err := in.table(append([]string{set.Label}, set.Features...))
	if err != nil {
		return err
	}
	h := newHeader(r.Columns())
	if hasLabel && !h.has(set.Label) {
		i := slices.IndexFunc(usualLabels, h.has)
		if i < 0 || set.Label != DefaultSettings().Label {
			return fmt.Errorf("there is no column %q; name the one to predict with --label. The columns are %s", set.Label, quoteSome(h.names))
		}
		set.Label = usualLabels[i]
	}
	if hasLabel {
		s.found("the label is the column %q", set.Label)
	}
	names, chosen := set.Features, len(set.Features) > 0
	if !chosen {
		names = h.candidates(set.Label)
	}
	columns, err := surveyColumns(r, h, names)
	if err != nil {
		return err
	}
	if !chosen {
		numbered := series(names)
		isText := func(c *columnSurvey) bool { return c.isText() && slices.Contains(numbered, c.name) }
		if n := len(numbered); n > 1 && (n == len(names) || n == width) && !slices.ContainsFunc(columns, isText) {
			s.found("the features are the columns %s to %s, in the order of their numbers", table.Quote(numbered[0]), table.Quote(numbered[n-1]))
			return nil
		}
		columns = s.leaveOut(columns, width)
	}
	return s.takeFeatures(columns, width)
}

func surveyColumns(r table.Reader, h header, names []string) ([]*columnSurvey, error) {
	var columns []*columnSurvey
	for _, name := range names {
		column, err := h.find("features", name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, &columnSurvey{name: name, column: column, values: map[string]string{}})
	}
	column, value := make([]int, 1), make([]float64, 1)
	for {
		if err := r.Next(); errors.Is(err, io.EOF) {
			return columns, nil
		} else if err != nil {
			return nil, err
		}
		for _, c := range columns {
			column[0] = c.column
			switch err := r.Numbers(column, value); {
			case errors.Is(err, table.ErrNotNumber):
				c.texts++
				c.note(r.Text(c.column))
			case errors.Is(err, table.ErrColumnType):
			case err != nil:
				return nil, err
			case !math.IsNaN(value[0]):
				if c.numbers++; c.texts > 0 || c.numbers <= maxCategories {
					c.note(r.Text(c.column)) // a category may look like a number
				}
			}
		}
	}
}

func (c *columnSurvey) note(text []byte) {
	if len(c.values) <= maxCategories {
		if key := table.Key(string(text)); c.values[key] == "" {
			c.values[key] = string(text)
		}
	}
}

// leaveOut drops the columns that cannot be features, and, while there are too many, those that
// seem to tell rows apart and no more.
func (s *Survey) leaveOut(columns []*columnSurvey, width int) []*columnSurvey {
	drop := func(why string, test func(*columnSurvey) bool) {
		columns = slices.DeleteFunc(columns, func(c *columnSurvey) bool {
			if test(c) {
				s.found("the column %s is left out: %s", table.Quote(c.name), why)
			}
			return test(c)
		})
	}
	drop("it holds no numbers or text", func(c *columnSurvey) bool { return c.numbers+c.texts == 0 })
	drop("it holds too many different texts", func(c *columnSurvey) bool { return c.isText() && len(c.values) > maxCategories })
	if inputCount(columns) != width {
		drop("it seems to identify the rows", func(c *columnSurvey) bool {
			return identifier.MatchString(table.Key(c.name)) || c.isText() && len(c.values) == c.texts+c.numbers
		})
	}
	return columns
}

func inputCount(columns []*columnSurvey) int {
	count := 0
	for _, c := range columns {
		if count++; c.isText() {
			count += len(c.values) - 1
		}
	}
	return count
}

func (s *Survey) takeFeatures(columns []*columnSurvey, width int) error {
	set := s.Settings
	set.Features, set.Categories = nil, map[string][]string{}
	for _, c := range columns {
		set.Features = append(set.Features, c.name)
		if c.isText() {
			for _, key := range slices.Sorted(maps.Keys(c.values)) {
				set.Categories[c.name] = append(set.Categories[c.name], c.values[key])
			}
			s.found("the categories of %s: %s; add any that only other sites have", table.Quote(c.name), quoteSome(set.Categories[c.name]))
		}
	}
	if count := inputCount(columns); count == 0 || width > 0 && count != width {
		return fmt.Errorf("the columns %s make %d inputs, counting one for each value of a text column, but the network takes %d; "+
			"choose the columns with --features, or export the network for %d inputs", quoteSome(set.Features), count, width, count)
	}
	s.found("the features, in this order: %s", quoteSome(set.Features))
	return nil
}
