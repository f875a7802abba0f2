package ir

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"bbnode/ir/suggest"
)

// maxSeconds keeps a duration, and any deadline made from it, within time.Duration.
const maxSeconds = 10 * 365 * 24 * 3600

// ParameterKind is the type of a parameter.
type ParameterKind string

// The kinds of parameter, whose values are int64, float64, bool and time.Duration.
const (
	ParameterInt      ParameterKind = "int"
	ParameterFloat    ParameterKind = "float"
	ParameterBool     ParameterKind = "bool"
	ParameterDuration ParameterKind = "duration"
)

// Parameter is a setting of a program, which the job's [params] may change.
type Parameter struct {
	Name string        `json:"name"`
	Kind ParameterKind `json:"kind"`
	Doc  string        `json:"doc,omitempty"`
	// Default, Min and Max are numbers for every kind: 0 or 1 for a bool, seconds for a duration.
	// A Max of 0 sets no upper bound.
	Default float64 `json:"default"`
	Min     float64 `json:"min,omitempty"`
	Max     float64 `json:"max,omitempty"`
	// MajorityOf makes the default a majority of the first of these parameters that is not 0.
	MajorityOf []string `json:"majority_of,omitempty"`
	// AtMost names a parameter that bounds this one, unless it is 0.
	AtMost string `json:"at_most,omitempty"`
	// NodesOf names the class whose nodes this parameter counts, so that a launcher that knows
	// their number can set it.
	NodesOf string `json:"nodes_of,omitempty"`
}

// ParameterError blames one parameter.
type ParameterError struct {
	Name string
	Err  error
}

func (e *ParameterError) Error() string { return e.Name + ": " + e.Err.Error() }
func (e *ParameterError) Unwrap() error { return e.Err }

// Resolve checks the given parameters and adds the defaults of the others. A duration may be given
// as text. The error joins a [ParameterError] for each fault.
func (s Signature) Resolve(given map[string]any) (map[string]any, error) {
	var errs []error
	blame := func(name string, err error) { errs = append(errs, &ParameterError{name, err}) }

	values := map[string]any{}
	for _, p := range s.Parameters {
		values[p.Name] = p.value(p.Default)
		if v, ok := given[p.Name]; ok {
			if v, err := p.parse(v); err != nil {
				blame(p.Name, err)
			} else {
				values[p.Name] = v
			}
		}
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if values[name] == nil {
			blame(name, fmt.Errorf("the program %s has no such parameter%s", s.Name, suggest.Hint(name, names)))
		}
	}
	for _, p := range s.Parameters {
		if given[p.Name] == nil {
			p.takeMajority(values)
		}
		if bound := number(values[p.AtMost]); bound > 0 && number(values[p.Name]) > bound {
			blame(p.Name, fmt.Errorf("%v is more than %s, which is %v", values[p.Name], p.AtMost, values[p.AtMost]))
		}
	}
	return values, errors.Join(errs...)
}

func (p Parameter) takeMajority(values map[string]any) {
	for _, name := range p.MajorityOf {
		if n := number(values[name]); n > 0 {
			values[p.Name] = p.value(math.Floor(n/2) + 1)
			return
		}
	}
}

// parse gives v the parameter's Go type, and checks its range.
func (p Parameter) parse(v any) (any, error) {
	switch given := v.(type) {
	case string:
		if d, err := time.ParseDuration(given); err == nil && p.Kind == ParameterDuration {
			v = d
		}
	case int64:
		if p.Kind == ParameterFloat {
			v = float64(given)
		}
	}
	if kindOf(v) != p.Kind {
		wanted := map[ParameterKind]string{
			ParameterInt: "a whole number", ParameterFloat: "a number", ParameterBool: "true or false",
			ParameterDuration: `a duration such as "90s" or "10m"`,
		}
		return nil, fmt.Errorf("must be %s, not %#v", wanted[p.Kind], v)
	}
	n, limit := number(v), p.Max
	if p.Kind == ParameterDuration && limit == 0 {
		limit = maxSeconds
	}
	if math.IsNaN(n) || n < p.Min {
		return nil, fmt.Errorf("must be at least %v, not %v", p.value(p.Min), v)
	}
	if limit != 0 && n > limit {
		return nil, fmt.Errorf("must be at most %v, not %v", p.value(limit), v)
	}
	return v, nil
}

func (p Parameter) value(n float64) any {
	switch p.Kind {
	case ParameterInt:
		return int64(n)
	case ParameterBool:
		return n != 0
	case ParameterDuration:
		return time.Duration(n * float64(time.Second))
	}
	return n
}

func kindOf(v any) ParameterKind {
	switch v.(type) {
	case int64:
		return ParameterInt
	case float64:
		return ParameterFloat
	case bool:
		return ParameterBool
	case time.Duration:
		return ParameterDuration
	}
	return ""
}

func number(v any) float64 {
	switch v := v.(type) {
	case int64:
		return float64(v)
	case float64:
		return v
	case time.Duration:
		return v.Seconds()
	case bool:
		if v {
			return 1
		}
	}
	return 0
}
