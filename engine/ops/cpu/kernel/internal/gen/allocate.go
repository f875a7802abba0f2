package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// virtual matches a register that is not yet allocated: its class and number, in angle brackets.
var virtual = regexp.MustCompile(`<[rvk]\d+>`)

// span is the lines in which a register holds a value.
type span struct{ first, last int }

// allocate replaces virtual registers by real ones in one scan. Nothing is spilled: a kernel that
// needs more registers than there are is a mistake.
func allocate(function string, lines []string, registers map[byte][]string) []string {
	spans := lifetimes(lines)
	assigned := map[string]string{}
	busyUntil := map[string]int{}
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = virtual.ReplaceAllStringFunc(line, func(name string) string {
			if assigned[name] == "" {
				class := registers[name[1]]
				free := slices.IndexFunc(class, func(r string) bool { return busyUntil[r] <= i })
				if free < 0 {
					panic(fmt.Sprintf("%s runs out of registers at %q", function, line))
				}
				assigned[name], busyUntil[class[free]] = class[free], spans[name].last+1
			}
			return assigned[name]
		})
	}
	return out
}

// lifetimes finds each register's span. One that enters a loop lives until the loop's last line.
func lifetimes(lines []string) map[string]*span {
	spans := map[string]*span{}
	labels := map[string]int{}
	for i, line := range lines {
		for _, name := range virtual.FindAllString(line, -1) {
			if spans[name] == nil {
				spans[name] = &span{first: i}
			}
			spans[name].last = i
		}
		if label, ok := strings.CutSuffix(line, ":"); ok {
			labels[label] = i
		} else if top, ok := labels[line[strings.LastIndex(line, " ")+1:]]; ok {
			for _, s := range spans {
				if s.first < top && s.last > top {
					s.last = i
				}
			}
		}
	}
	return spans
}
