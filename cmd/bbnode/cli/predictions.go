package cli

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"bbnode/engine/ops/data"
	"bbnode/ir/tensor"
)

// writePredictions writes a line of CSV for each example: its row in the file, from 0; the likeliest
// class, if there are choices; and the outputs.
func writePredictions(w io.Writer, outputs *tensor.Tensor, examples *data.Examples, choices []int) error {
	width, names := tensor.Count(outputs.Shape()[1:]), examples.Classes()
	chooses, bits := choices != nil, 32
	if outputs.DType().Size() == 8 {
		bits = 64
	}
	nameOf := func(class int) string {
		if class < len(names) {
			return csvText(names[class])
		}
		return strconv.Itoa(class)
	}
	line := []string{"row"}
	if chooses {
		line = append(line, "prediction")
	}
	for i := range width {
		if chooses && width == 1 {
			i = 1 // a lone output speaks for the second of two classes
		}
		line = append(line, "output_"+nameOf(i))
	}
	out := csv.NewWriter(w)
	_ = out.Write(line) // Error reports it
	values := tensor.As[float64](outputs)
	for i, number := range examples.Rows() {
		row := values[i*width:][:width]
		if line = append(line[:0], fmt.Sprint(number)); chooses {
			best := ""
			if class := choices[i]; class >= 0 { // none if an output is NaN
				best = nameOf(class)
			}
			line = append(line, best)
		}
		for _, value := range row {
			line = append(line, strconv.FormatFloat(value, 'g', -1, bits))
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}
