package ir

import (
	"encoding/json"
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

// SignatureOf reads the signature that the DSL recorded in a program.
func SignatureOf(program *Model) (Signature, error) {
	var s Signature
	text, ok := program.Meta[MetaSignature]
	if !ok || len(program.Functions) == 0 {
		return s, errors.New("the file is ONNX, but not a program recorded with ir/dsl; a network belongs under [model] as its file")
	}
	if len(text) > maxSignatureBytes {
		return s, fmt.Errorf("the program's signature is longer than %d bytes", maxSignatureBytes)
	}
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, fmt.Errorf("the program's signature is damaged: %w", err)
	}
	if len(s.Slots) > maxDeclared || len(s.Parameters) > maxDeclared {
		return s, fmt.Errorf("the program has %d slots and %d parameters; the limit is %d of each", len(s.Slots), len(s.Parameters), maxDeclared)
	}
	return s, nil
}

// Slot is the slot of that name, or nil.
func (s Signature) Slot(name string) *Slot {
	if i := slices.IndexFunc(s.Slots, func(slot Slot) bool { return slot.Name == name }); i >= 0 {
		return &s.Slots[i]
	}
	return nil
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
