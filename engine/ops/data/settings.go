package data

import (
	"maps"
	"math"
	"slices"

	"bbnode/engine/ops/data/internal/table"
	"bbnode/engine/ops/internal/setting"
	"bbnode/ir"
	"bbnode/ir/catalog"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
)

// Settings is a job's [data] table.
type Settings struct {
	BatchSize  int                 `toml:"batch_size" doc:"rows in a training step; 0 for all rows at once"`
	DivideBy   float64             `toml:"divide_by" doc:"every value is divided by this first"`
	Label      string              `toml:"label" doc:"tables: the column to predict"`
	Features   []string            `toml:"features" doc:"tables: the columns that the network takes, in its order"`
	Classes    []string            `toml:"classes" doc:"the names of the classes, in the order of the network's outputs"`
	Categories map[string][]string `toml:"categories" doc:"for each text feature, its values; each becomes an input of 0 or 1"`
	Mean       any                 `toml:"mean,omitempty" doc:"subtracted after divide_by: a number, a list by channel or input, or a table by feature"`
	Deviation  any                 `toml:"deviation,omitempty" doc:"divides after mean is subtracted; written like mean"`
	Missing    any                 `toml:"missing" doc:"what an empty cell or NaN means: \"error\", \"drop\" the row, the feature's \"mean\", or a number to fill in"`
}

// What the setting missing may say, besides a number.
const (
	missingError = "error"
	missingDrop  = "drop"
	missingMean  = "mean"
)

// DefaultSettings are those of a job that says nothing.
func DefaultSettings() *Settings {
	return &Settings{BatchSize: 32, DivideBy: 1, Label: "label", Missing: missingError}
}

// format is what a job asks of any site's data: checked settings, and the types of a batch.
type format struct {
	Settings
	input, target   ir.Type
	labelled        bool // a model takes the labels
	classCount      int  // 0 for a regression
	mean, deviation statistic
}

func newFormat(s *Settings, needs map[string]catalog.Description) (*format, error) {
	f := &format{
		Settings: *s,
		input:    ir.TensorType(tensor.F32, ir.Dims(-1, -1)),
		target:   ir.TensorType(tensor.I64, ir.Dims(-1)),
	}
	if model, ok := needs["input"]; ok {
		f.input = model.Types["input"]
	}
	if model, ok := needs["target"]; ok {
		f.target, f.classCount, f.labelled = model.Types["target"], model.Classes, true
	}
	for _, check := range []func() error{f.checkNumbers, f.checkFeatures, f.checkClasses, f.readScaling} {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *format) checkNumbers() error {
	if f.BatchSize < 0 {
		return setting.Blame("batch_size", "it cannot be negative; use 0 for all rows at once")
	}
	if !isDivisor(float32(f.DivideBy)) {
		return setting.Blame("divide_by", "it must be a number above 0")
	}
	switch word, _ := f.Missing.(string); word {
	case missingError, missingDrop:
	case missingMean:
		if f.Mean == nil {
			return setting.Blame("missing", `"mean" needs the key mean, which bbnode init --data writes`)
		}
	default:
		if fill, ok := number(f.Missing); !ok || !f.input.Elem.IsFloat() && fill != math.Trunc(fill) {
			return setting.Blame("missing", `it must be "error", "drop", "mean" or a number that the network takes%s`,
				suggest.Hint(word, []string{missingError, missingDrop, missingMean}))
		}
	}
	return nil
}

func (f *format) checkFeatures() error {
	if table.Key(f.Label) == "" {
		return setting.Blame("label", "it must name a column")
	}
	if err := checkNames("features", f.Features); err != nil {
		return err
	}
	if indexOf(f.Features, f.Label) >= 0 {
		return setting.Blame("features", "%q is the label, so it cannot be a feature too", f.Label)
	}
	columns := slices.Sorted(maps.Keys(f.Categories))
	if err := checkNames("categories", columns); err != nil {
		return err
	}
	for _, column := range columns {
		if indexOf(f.Features, column) < 0 {
			return setting.Blame("categories", "%q is not listed in features%s", column, suggest.Hint(column, f.Features))
		}
		if len(f.Categories[column]) == 0 {
			return setting.Blame("categories", "%q has no values; list them", column)
		}
		if err := checkNames("categories", f.Categories[column]); err != nil {
			return err
		}
	}
	if want := rowWidth(f.input); len(f.Features) > 0 && want > 0 && want != len(f.inputs()) {
		return setting.Blame("features", "they make %d inputs, counting one for each category, but the network takes %d", len(f.inputs()), want)
	}
	return nil
}

func (f *format) checkClasses() error {
	switch n := len(f.Classes); {
	case n == 0 || !f.labelled:
	case f.classCount == 0:
		return setting.Blame("classes", "the model's loss predicts numbers, not classes; remove the key or choose another loss")
	case n != f.classCount:
		return setting.Blame("classes", "there are %d, but the network tells %d apart", n, f.classCount)
	}
	return checkNames("classes", f.Classes)
}

func checkNames(key string, names []string) error {
	seen := map[string]string{}
	for _, name := range names {
		k := table.Key(name)
		if k == "" {
			return setting.Blame(key, "a name is empty")
		}
		if twin, ok := seen[k]; ok {
			return setting.Blame(key, "%q and %q count as one name, since case and spacing are ignored; remove one", twin, name)
		}
		seen[k] = name
	}
	return nil
}

// categoriesOf gives the values of a text feature, or nil for a feature of numbers.
func (f *format) categoriesOf(feature string) []string {
	for column, values := range f.Categories {
		if table.Key(column) == table.Key(feature) {
			return values
		}
	}
	return nil
}

// inputs names the feature behind each input of the network. That of a category has no name.
func (f *format) inputs() []string {
	var names []string
	for _, feature := range f.Features {
		if values := f.categoriesOf(feature); values != nil {
			names = append(names, make([]string, len(values))...)
		} else {
			names = append(names, feature)
		}
	}
	return names
}

func indexOf(names []string, name string) int {
	key := table.Key(name)
	return slices.IndexFunc(names, func(other string) bool { return table.Key(other) == key })
}

// positions maps the key of each name to its place in names.
func positions(names []string) map[string]int {
	at := make(map[string]int, len(names))
	for i, name := range names {
		at[table.Key(name)] = i
	}
	return at
}

// number reads a decoded TOML value that must be a finite number.
func number(value any) (float64, bool) {
	switch v := value.(type) {
	case int64:
		return float64(v), true
	case float64:
		return v, math.Abs(v) <= math.MaxFloat32
	}
	return 0, false
}
