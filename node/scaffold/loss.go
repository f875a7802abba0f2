package scaffold

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"bbnode/engine/ops/data"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

const (
	crossEntropy = "cross_entropy"
	binary       = "binary_cross_entropy"
	squaredError = "mse"
)

// chooseLoss lets the labels settle what the network's output leaves open, and names the classes.
func (d *draft) chooseLoss(s *data.Survey, output ir.Type) error {
	sizes := ir.Sizes(output.Shape[1:])
	outputs := tensor.Count(sizes)
	switch {
	case len(s.Labels) == 0:
	case s.LabelsPerRow > 1 && d.model.Loss != binary:
		if d.model.Loss = squaredError; areClassNumbers(s.Labels, 2) {
			d.model.Loss = binary
		}
	case outputs == 1 && (len(s.Labels) == 2 || len(d.data.Classes) > 0 || !isNumber(s.Labels[len(s.Labels)-1])):
		d.model.Loss = binary
		return d.nameClasses(s.Labels, 2)
	case d.model.Loss == crossEntropy:
		return d.nameClasses(s.Labels, sizes[0])
	default:
		d.findings = append(d.findings, "the labels are numbers to predict, not classes")
	}
	return nil
}

func (d *draft) nameClasses(labels []string, count int) error {
	switch {
	case len(d.data.Classes) > 0:
	case areClassNumbers(labels, count):
		d.findings = append(d.findings, fmt.Sprintf("the labels are class numbers, from 0 to %d", count-1))
	case len(labels) == count:
		d.data.Classes = labels
		d.findings = append(d.findings, fmt.Sprintf("the classes, in this order: %.60q", labels))
	default:
		remedy := "if other sites have the rest, list them all with --classes"
		if len(labels) > count {
			remedy = "check --label, or export the network with an output for each class, or with one output to predict a number"
		}
		return fmt.Errorf("the network tells %d classes apart, but the data has %d different labels, such as %.60q; %s",
			count, len(labels), labels[:min(len(labels), 12)], remedy)
	}
	return nil
}

func areClassNumbers(labels []string, count int) bool {
	return !slices.ContainsFunc(labels, func(label string) bool {
		n, err := strconv.Atoi(label)
		return err != nil || n < 0 || n >= count
	})
}

func isNumber(label string) bool {
	v, err := strconv.ParseFloat(label, 64)
	return err == nil && !math.IsInf(v, 0)
}
