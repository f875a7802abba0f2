package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bbnode/node/internal/tomlfile"
)

// The keys of a job file that are not slots, and the key that picks a slot's component.
const (
	keyProgram = "program"
	keySeed    = "seed"
	keyParams  = "params"
	keyUse     = "use"
)

// Error is one fault of a job. [Load] and [Decode] join all that they find.
type Error struct {
	// Where is "FILE:LINE", the file alone, or the override that gave the value.
	Where string
	Err   error

	line int
}

func (e *Error) Error() string { return e.Where + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// document is a job file with its overrides, and the faults found in it so far.
type document struct {
	*tomlfile.File
	// overrides has the text of each overridden value, by dotted key.
	overrides map[string]string
	faults    []*Error
}

func parse(name string, text []byte) (*document, error) {
	file, err := tomlfile.Parse(name, text)
	return &document{File: file, overrides: map[string]string{}}, err
}

// override applies one KEY=VALUE. A value that is not TOML is text, so that it needs no quotes.
func (d *document) override(setting string) {
	key, text, ok := strings.Cut(setting, "=")
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	if !ok || key == "" {
		d.faults = append(d.faults, &Error{Where: "--set " + setting, Err: errors.New("write KEY=VALUE, such as params.rounds=10")})
		return
	}
	if !strings.Contains(key, ".") && key != keyProgram && key != keySeed {
		key = keyParams + "." + key
	}
	var parsed struct{ V any }
	if toml.Unmarshal([]byte("V = "+text), &parsed) != nil {
		parsed.V = text
	}
	table, path := d.Values, strings.Split(key, ".")
	for _, name := range path[:len(path)-1] {
		inner, ok := table[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			table[name] = inner
		}
		table = inner
	}
	table[path[len(path)-1]] = parsed.V
	d.overrides[key] = text
}

// table is the top-level table of that name, which may be empty.
func (d *document) table(name string) map[string]any {
	table, ok := d.Values[name].(map[string]any)
	if value, given := d.Values[name]; given && !ok {
		d.failf(name, "%s must be a table, written [%s], not %s", name, name, tomlfile.Show(value))
	}
	if table == nil {
		table = map[string]any{}
	}
	return table
}

func (d *document) failf(key, format string, args ...any) {
	fault := &Error{Where: d.Where(key), Err: fmt.Errorf(format, args...), line: d.Line(key)}
	for overridden, text := range d.overrides {
		if overridden == key || fault.line == 0 && strings.HasPrefix(overridden, key+".") {
			fault.Where = fmt.Sprintf("--set %s=%s", overridden, text)
		}
	}
	d.faults = append(d.faults, fault)
}

// err joins the faults in the order of their lines.
func (d *document) err() error {
	slices.SortStableFunc(d.faults, func(a, b *Error) int { return cmp.Compare(a.line, b.line) })
	errs := make([]error, len(d.faults))
	for i, fault := range d.faults {
		errs[i] = fault
	}
	return errors.Join(errs...)
}

// each gives the errors that err joins, or err alone.
func each(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, inner := range joined.Unwrap() {
		all = append(all, each(inner)...)
	}
	return all
}
