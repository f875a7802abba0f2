// Package suggest puts names in messages: the one that a misspelt name was meant to be, or the
// first few of many.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxLength bounds the cost of a comparison, which is quadratic.
const maxLength = 128

// Nearest is the first of the names that are nearest to word, or "" if none is near. A name is near
// if, case aside, one edit for every three letters (rounded to the nearest) turns word into it.
func Nearest(word string, among []string) string {
	if len(word) > maxLength {
		return ""
	}
	word = strings.ToLower(word)
	best, least := "", (len(word)+1)/3+1
	for _, name := range among {
		if max(len(name)-len(word), len(word)-len(name)) >= least {
			continue
		}
		if edits := distance(word, strings.ToLower(name)); edits < least {
			best, least = name, edits
		}
	}
	return best
}

// Hint is ` (did you mean "name"?)` for the nearest name, or "" if none is near.
func Hint(word string, among []string) string {
	if name := Nearest(word, among); name != "" {
		return fmt.Sprintf(" (did you mean %q?)", name)
	}
	return ""
}

// Few lists at most so many of the items, and counts the rest.
func Few[T any](items []T, most int, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, name(item))
	}
	list := strings.Join(names, ", ")
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", list, len(items)-most)
	}
	return list
}

// distance counts edits. Two swapped neighbours, the commonest slip, are one edit.
func distance(a, b string) int {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
