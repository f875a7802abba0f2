package scaffold

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"bbnode/ir"
)

// commentColumn is where the comment of a line begins, if the line leaves room.
const commentColumn = 28

// page is the text of a job. Only values and keys, which the TOML library writes, may hold text
// from the user's files; comments never do.
type page struct{ strings.Builder }

func (d *draft) text() string {
	var p page
	p.WriteString("# A bbnode job. Check it with `bbnode compile`, try it with `bbnode local`, and start\n" +
		"# a swarm with `bbnode run --job`. Every member gets a copy of it and of the network.\n\n")
	p.set("program", d.signature.Name, "")
	p.set("seed", 1, "the same seed gives the same splits and shuffles")
	d.writeParameters(&p)
	for _, slot := range d.signature.Slots {
		switch slot.Role {
		case ir.RoleModel:
			d.writeModel(&p, slot.Name)
		case ir.RoleDataSource:
			d.writeData(&p, slot.Name)
		}
	}
	return p.String()
}

// writeParameters leaves the defaults as comments, so that those that follow others, or the number
// of nodes, still do.
func (d *draft) writeParameters(p *page) {
	p.WriteString("\n[params]\n")
	defaults, _ := d.signature.Resolve(d.params) // the trial of the job reports what fails here
	for _, parameter := range d.signature.Parameters {
		value := defaults[parameter.Name]
		if duration, ok := value.(fmt.Stringer); ok {
			value = duration.String()
		}
		line := assignment(parameter.Name, value)
		if chosen, ok := d.params[parameter.Name]; ok {
			line = assignment(parameter.Name, chosen)
		} else if parameter.Name != "rounds" {
			line = "# " + line
		}
		p.line(line, parameter.Doc)
	}
}

func (d *draft) writeModel(p *page, slot string) {
	fmt.Fprintf(p, "\n[%s]\n", slot)
	keys := []string{"file", "loss", "optimizer", "learning_rate"}
	if d.model.Loss == squaredError {
		d.model.Optimizer = "adam" // whose steps do not depend on the scale of the labels, which may be unknown
	} else {
		d.model.Momentum, keys = 0.9, append(keys, "momentum")
	}
	p.fields(d.model, append(keys, "weight_decay", "label_mean", "label_deviation")...)
}

func (d *draft) writeData(p *page, slot string) {
	fmt.Fprintf(p, "\n[%s]\n", slot)
	p.fields(d.data, "batch_size", "divide_by", "label", "missing", "features", "classes", "mean", "deviation", "categories")
}

// fields writes keys of a component's settings, each with the comment of its doc tag. One that is
// not set becomes a comment, or is left out if it is no list of names. Tables come last, as TOML needs.
func (p *page) fields(settings any, keys ...string) {
	var tables page
	value := reflect.ValueOf(settings).Elem()
	for _, key := range keys {
		fields := reflect.VisibleFields(value.Type())
		field := fields[slices.IndexFunc(fields, func(f reflect.StructField) bool { return strings.Split(f.Tag.Get("toml"), ",")[0] == key })]
		switch v, doc := value.FieldByIndex(field.Index).Interface(), field.Tag.Get("doc"); v := v.(type) {
		case nil:
		case map[string]any:
			writeTable(&tables, key, doc, v)
		case map[string][]string:
			writeTable(&tables, key, doc, v)
		case []string:
			if len(v) == 0 {
				p.line("# "+key+` = ["first", "second"]`, doc)
			} else {
				p.set(key, v, doc)
			}
		case []float64:
			if len(v) > 0 {
				p.set(key, v, doc)
			}
		default:
			p.set(key, v, doc)
		}
	}
	p.WriteString(tables.String())
}

func writeTable[V any](p *page, key, doc string, table map[string]V) {
	if len(table) > 0 {
		fmt.Fprintf(p, "\n# %s\n", doc)
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		p.line(key+"."+assignment(name, table[name]), "")
	}
}

func (p *page) set(key string, value any, comment string) { p.line(assignment(key, value), comment) }

func (p *page) line(text, comment string) {
	switch {
	case comment == "":
		fmt.Fprintln(p, text)
	case len(text) < commentColumn:
		fmt.Fprintf(p, "%-*s# %s\n", commentColumn, text, comment)
	default:
		fmt.Fprintf(p, "# %s\n%s\n", comment, text)
	}
}

func assignment(key string, value any) string {
	line, err := toml.Marshal(map[string]any{key: value})
	if err != nil {
		panic(err) // settings hold only numbers, text and lists of them
	}
	return strings.TrimSpace(string(line))
}
