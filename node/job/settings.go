package job

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"bbnode/engine/role"
	"bbnode/ir/suggest"
	"bbnode/node/internal/tomlfile"
)

// settings is the fields of a component's settings struct, by key.
type settings map[string]reflect.Value

func settingsOf(pointer any) settings {
	fields := settings{}
	if pointer == nil {
		return fields
	}
	value := reflect.ValueOf(pointer).Elem()
	for _, field := range reflect.VisibleFields(value.Type()) {
		key, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if key != "" && key != "-" && field.IsExported() {
			fields[key] = value.FieldByIndex(field.Index)
		}
	}
	return fields
}

// decode sets the fields that a slot's table gives, and reports each key that does not fit.
func (s settings) decode(doc *document, slot, component string, table map[string]any) {
	keys := append(slices.Sorted(maps.Keys(s)), keyUse)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if key == keyUse {
			continue
		}
		dotted, value := slot+"."+key, table[key]
		field, ok := s[key]
		if !ok {
			doc.failf(dotted, "[%s] has no key %q%s", slot, key, hint(key, keys, component+" takes"))
			continue
		}
		if _, isText := value.(string); !isText && field.Kind() == reflect.String && doc.overrides[dotted] != "" {
			value = doc.overrides[dotted]
		}
		if !assign(field, value) {
			doc.failf(dotted, "%s must be %s, not %s", dotted, describeType(field.Type()), tomlfile.Show(value))
		}
	}
}

// hint names the nearest valid word, or else all of them.
func hint(word string, valid []string, intro string) string {
	if near := suggest.Hint(word, valid); near != "" || len(valid) == 0 {
		return near
	}
	return fmt.Sprintf("; %s %s", intro, strings.Join(valid, ", "))
}

// assign lets the TOML library convert one value, and reports whether it fits.
func assign(field reflect.Value, value any) bool {
	if number, ok := value.(float64); ok && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return false
	}
	if field.Type() == reflect.TypeFor[time.Duration]() {
		text, _ := value.(string)
		duration, err := time.ParseDuration(text)
		field.SetInt(int64(duration))
		return err == nil
	}
	line, err := toml.Marshal(map[string]any{"V": value})
	if err != nil {
		return false
	}
	holder := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "V", Type: field.Type()}}))
	if field.Kind() == reflect.Struct {
		holder.Elem().Field(0).Set(field) // a nested table keeps the defaults of keys left out
	}
	if toml.NewDecoder(bytes.NewReader(line)).DisallowUnknownFields().Decode(holder.Interface()) != nil {
		return false
	}
	field.Set(holder.Elem().Field(0))
	return true
}

func describeType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Duration]():
		return `a duration such as "30s"`
	case t.Kind() == reflect.Pointer:
		return describeType(t.Elem())
	case t.Kind() == reflect.Slice:
		return "a list, with each item " + describeType(t.Elem())
	case t.Kind() == reflect.Map:
		return "a table, with each value " + describeType(t.Elem())
	case t.Kind() == reflect.Struct:
		return "a table with the keys " + strings.Join(slices.Sorted(maps.Keys(settingsOf(reflect.New(t).Interface()))), ", ")
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "text in quotes"
	case zero.CanInt():
		return "a whole number"
	case zero.CanUint():
		return "a whole number of 0 or more"
	case zero.CanFloat():
		return "a finite number"
	}
	return "a finite number or text"
}

// adoptFiles gives each File setting its name in the bundle, and reads it, so that it is in the
// bundle even if the component reads it only when it is opened.
func (s settings) adoptFiles(doc *document, slot string, files fileSource) {
	adopt := func(key, folder string, field reflect.Value) {
		if field.String() == "" {
			return
		}
		field.SetString(files.adopt(folder, field.String()))
		if _, err := files.readFile(field.String()); err != nil {
			doc.failf(key, "%s: %w", key, err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		dotted := slot + "." + key
		switch field := s[key]; field.Type() {
		case reflect.TypeFor[role.File]():
			adopt(dotted, dotted, field)
		case reflect.TypeFor[[]role.File]():
			for i := range field.Len() {
				adopt(dotted, fmt.Sprintf("%s.%d", dotted, i), field.Index(i))
			}
		}
	}
}

// resolved is the slot's table with every default written out. Nil has no TOML form, and can
// only be a default.
func (s settings) resolved(component string) map[string]any {
	table := map[string]any{keyUse: component}
	for key, field := range s {
		switch field.Kind() {
		case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface:
			if field.IsNil() {
				continue
			}
		}
		table[key] = plain(field.Interface())
	}
	return table
}

// plain is a value as a job file gives it.
func plain(value any) any {
	if duration, ok := value.(time.Duration); ok {
		return duration.String()
	}
	return value
}
