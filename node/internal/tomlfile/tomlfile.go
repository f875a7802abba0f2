// Package tomlfile reads a TOML file that a person wrote, and keeps the line of each key, so that
// an error about a value can say where it is.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// File is a parsed file.
type File struct {
	Name   string
	Values map[string]any
	lines  map[string]int
}

// Parse reads text in UTF-8. The name is for messages.
func Parse(name string, text []byte) (*File, error) {
	f := &File{Name: name, Values: map[string]any{}, lines: map[string]int{}}
	if err := toml.Unmarshal(text, &f.Values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			name = fmt.Sprintf("%s:%d", name, line)
		}
		return nil, fmt.Errorf("%s: this is not valid TOML: %s", name, strings.TrimPrefix(err.Error(), "toml: "))
	}
	f.findLines(text)
	return f, nil
}

func (f *File) findLines(text []byte) {
	var parser unstable.Parser
	parser.Reset(text)
	table, line, counted := "", 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		key := ""
		if expression.Kind == unstable.KeyValue {
			key = table
		}
		for parts := expression.Key(); parts.Next(); {
			offset := int(parts.Node().Raw.Offset)
			line, counted = line+bytes.Count(text[counted:offset], []byte("\n")), offset
			key = strings.TrimPrefix(key+"."+string(parts.Node().Data), ".")
			if f.lines[key] == 0 {
				f.lines[key] = line
			}
		}
		if expression.Kind != unstable.KeyValue {
			table = key
		}
	}
}

// Line is the line of a dotted key, else that of the table around it, else 0.
func (f *File) Line(key string) int {
	for f.lines[key] == 0 {
		dot := strings.LastIndex(key, ".")
		if dot < 0 {
			break
		}
		key = key[:dot]
	}
	return f.lines[key]
}

// Where is "FILE:LINE" for a dotted key, or the file's name alone.
func (f *File) Where(key string) string {
	if line := f.Line(key); line > 0 {
		return fmt.Sprintf("%s:%d", f.Name, line)
	}
	return f.Name
}

// Show writes a value as it would stand in a file.
func Show(value any) string {
	if _, ok := value.(map[string]any); ok {
		return "a table"
	}
	if text, ok := value.(string); ok {
		return fmt.Sprintf("the text %q", text)
	}
	line, err := toml.Marshal(map[string]any{"v": value})
	if shown, ok := strings.CutPrefix(string(line), "v = "); ok && err == nil {
		return strings.TrimSpace(shown)
	}
	return "a list of tables"
}
