// Package setting checks the ranges of components' settings. Its errors blame the key, so that a
// job can name the line. NaN is in no range.
package setting

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bbnode/engine/role"
	"bbnode/ir/suggest"
)

// Blame is an error in the setting with that key.
func Blame(key, format string, args ...any) error {
	return &role.SettingError{Key: key, Err: fmt.Errorf(format, args...)}
}

// Between requires low <= value <= high.
func Between[T int | float64](key string, value, low, high T) error {
	return require(value >= low && value <= high, key, value, fmt.Sprintf("from %v to %v", low, high))
}

// Below requires 0 <= value < limit.
func Below(key string, value, limit float64) error {
	return require(value >= 0 && value < limit, key, value, fmt.Sprintf("at least 0 and below %v", limit))
}

// Positive requires a finite value above 0.
func Positive(key string, value float64) error {
	return require(value > 0 && value <= math.MaxFloat64, key, value, "a number above 0")
}

// OneOf requires value to be among the choices.
func OneOf(key, value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return Blame(key, "%q is not one of %s%s", value, strings.Join(choices, ", "), suggest.Hint(value, choices))
}

func require(holds bool, key string, value any, want string) error {
	if holds {
		return nil
	}
	return Blame(key, "it must be %s, but is %v", want, value)
}
