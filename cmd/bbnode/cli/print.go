package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"bbnode/node/admin"
)

// safe writes out what a terminal would obey or hide, so that text from peers and files stays text.
func safe(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// safeLines is safe for a message of several lines. It indents the later ones, so that none can
// pass for a line of other output.
func safeLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "  "), "\n")
	for i, line := range lines {
		lines[i] = safe(line)
	}
	return strings.Join(lines, "\n  ")
}

// warn prints a line on standard error.
func (a *app) warn(text string) { fmt.Fprintln(a.stderr, "warning:", safeLines(text)) }

// show prints a command's result: as JSON if that was asked for, else as its text.
func (a *app) show(c *cli.Context, result any, text func() string) error {
	if !c.Bool("json") {
		_, err := io.WriteString(a.stdout, text())
		return err
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// table is rows of cells that are printed in aligned columns.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

func (t table) String() string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range t {
		for _, cell := range row {
			fmt.Fprint(w, safe(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // into memory
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// metricNames lists the metrics that any of the rows has.
func metricNames[T any](rows []T, metricsOf func(T) map[string]float64) []string {
	all := map[string]float64{}
	for _, row := range rows {
		maps.Copy(all, metricsOf(row))
	}
	return slices.Sorted(maps.Keys(all))
}

// metricCells gives a cell for each name, empty where there is no figure.
func metricCells(names []string, metrics map[string]float64, format func(float64) string) []string {
	cells := make([]string, len(names))
	for i, name := range names {
		if value, ok := metrics[name]; ok {
			cells[i] = format(value)
		}
	}
	return cells
}

func brief(value float64) string { return fmt.Sprintf("%.4g", value) }

func metricsText(metrics map[string]float64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(admin.Headline(metrics))) {
		parts = append(parts, name+" "+brief(metrics[name]))
	}
	return strings.Join(parts, ", ")
}

func sizeText[T int64 | uint64](bytes T) string { return humanize.Bytes(uint64(max(bytes, 0))) }

// durationText rounds to two or three digits.
func durationText(seconds float64) string {
	d, unit := time.Duration(seconds*float64(time.Second)), time.Microsecond
	for unit < time.Second && d >= 100*unit {
		unit *= 10
	}
	return d.Round(unit).String()
}

func count[T int | int64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
