package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"bbnode/ir/suggest"
	"bbnode/node/internal/tomlfile"
	"bbnode/node/internal/userfile"
)

// Key is one setting. Its name is that of the flag.
type Key struct {
	Name, Doc string
	// A Switch is true or false, a List may be given several times, and a Path names a file.
	Switch, List, Path bool

	field int
}

// variable is the key's environment variable.
func (k Key) variable() string { return "BBNODE_" + strings.ToUpper(k.fileKey()) }

func (k Key) fileKey() string { return strings.ReplaceAll(k.Name, "-", "_") }

// Keys lists the settings.
func Keys() []Key {
	var keys []Key
	for field := range reflect.TypeFor[Config]().Fields() {
		if name := field.Tag.Get("key"); name != "" {
			_, path := field.Tag.Lookup("path")
			kind := field.Type.Kind()
			keys = append(keys, Key{name, field.Tag.Get("doc"), kind == reflect.Bool, kind == reflect.Slice, path, field.Index[0]})
		}
	}
	return keys
}

func (c *Config) value(k Key) reflect.Value { return reflect.ValueOf(c).Elem().Field(k.field) }

// Gives reports whether the key of that name has been set, if only to zero.
func (c *Config) Gives(name string) bool {
	return c.given[name] || slices.ContainsFunc(Keys(), func(k Key) bool { return k.Name == name && !c.value(k).IsZero() })
}

// Set gives a key a value, as text, unless it has one. Only a list takes several.
func (c *Config) Set(k Key, texts ...string) error {
	value, err := parse(c.value(k).Interface(), texts)
	if err != nil || c.Gives(k.Name) {
		return err
	}
	c.value(k).Set(reflect.ValueOf(value))
	if c.given == nil {
		c.given = map[string]bool{}
	}
	c.given[k.Name] = true
	return nil
}

// parse gives texts the type of like.
func parse(like any, texts []string) (value any, err error) {
	if _, list := like.([]string); list {
		return slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), nil
	}
	if len(texts) != 1 {
		return nil, errors.New("takes one value, not a list")
	}
	wanted := ""
	switch value = texts[0]; like.(type) {
	case bool:
		wanted = "true or false"
		value, err = strconv.ParseBool(texts[0])
	case int:
		wanted = "a whole number"
		value, err = strconv.Atoi(texts[0])
	case time.Duration:
		wanted = "a duration such as 90s or 10m"
		value, err = time.ParseDuration(texts[0])
	}
	if err != nil {
		return nil, fmt.Errorf("must be %s, not %q", wanted, texts[0])
	}
	return value, nil
}

// ReadEnvironment sets keys from the variables that are not empty. Commas divide a list.
func (c *Config) ReadEnvironment(getenv func(string) string) error {
	for _, k := range Keys() {
		texts := []string{getenv(k.variable())}
		if texts[0] == "" {
			continue
		}
		if k.List {
			texts = strings.Fields(strings.ReplaceAll(texts[0], ",", " "))
		}
		if err := c.Set(k, texts...); err != nil {
			return Usagef("%s %w", k.variable(), err)
		}
	}
	return nil
}

// ReadFile sets keys from a TOML file. They are written with _ or -, and paths are relative to it.
func (c *Config) ReadFile(path string) error {
	text, err := userfile.ReadText(path)
	if err != nil {
		return err
	}
	file, err := tomlfile.Parse(path, text)
	if err != nil {
		return err
	}
	keys := map[string]Key{}
	for _, k := range Keys() {
		keys[k.fileKey()] = k
	}
	var errs []error
	for _, name := range slices.SortedFunc(maps.Keys(file.Values), func(a, b string) int { return file.Line(a) - file.Line(b) }) {
		k, ok := keys[strings.ReplaceAll(name, "-", "_")]
		if !ok {
			errs = append(errs, fmt.Errorf("%s: a node has no setting %q%s", file.Where(name), name, suggest.Hint(name, slices.Sorted(maps.Keys(keys)))))
		} else if err := c.setFromFile(k, file.Values[name], filepath.Dir(path)); err != nil {
			errs = append(errs, fmt.Errorf("%s: %s %w", file.Where(name), name, err))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) setFromFile(k Key, value any, dir string) error {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		if _, table := item.(map[string]any); table {
			return errors.New("takes a value, not a table")
		}
		text := fmt.Sprint(item)
		if file, ok := strings.CutPrefix(text, "@"); ok && k.Name == "join" && !filepath.IsAbs(file) {
			text = "@" + filepath.Join(dir, file)
		} else if k.Path && text != "" && !filepath.IsAbs(text) {
			text = filepath.Join(dir, text)
		}
		texts = append(texts, text)
	}
	return c.Set(k, texts...)
}

// Inherit takes from what a state folder has saved each key that has not been set.
func (c *Config) Inherit(saved Config) {
	for _, k := range Keys() {
		if !c.Gives(k.Name) {
			c.value(k).Set(saved.value(k))
		}
	}
	c.SharedData = c.SharedData || saved.SharedData && c.Data == saved.Data
}

// ResolvePaths makes every path absolute, and fills in the default state folder.
func (c *Config) ResolvePaths() (err error) {
	if c.State == "" {
		if c.State, err = DefaultState(); err != nil {
			return err
		}
	}
	for _, k := range Keys() {
		// The job's path is not saved, and its messages read better with the one that was typed.
		if field := c.value(k); k.Path && k.Name != "job" && !field.IsZero() {
			path, err := filepath.Abs(field.String())
			if err != nil {
				return err
			}
			field.SetString(path)
		}
	}
	return nil
}
