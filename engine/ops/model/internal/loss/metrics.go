package loss

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// maxRecalls is the most classes for which each gets a metric of its own.
const maxRecalls = 100

// mean is NaN until something of weight is added.
type mean struct{ sum, weight float64 }

func (m *mean) add(x, weight float64) { m.sum, m.weight = m.sum+x*weight, m.weight+weight }
func (m mean) value() float64         { return m.sum / m.weight }

type scored struct {
	score    float32
	positive bool
}

// Evaluation sums the metrics of batches. It is ready for use once Loss is set.
type Evaluation struct {
	Loss Loss

	loss, quality mean
	recalls       [maxRecalls]mean
	scores        []scored
}

// Add scores a batch of the network's outputs. If it fails, the evaluation is as it was.
func (e *Evaluation) Add(output, target *tensor.Tensor) error {
	logits := e.Loss.Logits(output)
	loss, weight, _, err := e.Loss.Compute(logits, target)
	if err != nil {
		return err
	}
	e.loss.add(loss, weight)
	z, classes := tensor.Data[float32](logits), e.Loss.Classes()
	for i, want := range tensor.As[float64](target) {
		switch e.Loss.Name {
		case CrossEntropy:
			row := z[i*classes:][:classes]
			e.classify(int(want), Choice(row), row[1]-row[0])
		case BinaryCrossEntropy:
			e.classify(count(want > 0.5), Choice(z[i:i+1]), z[i])
		default:
			e.quality.add(math.Abs(float64(z[i])-want), 1)
		}
	}
	return nil
}

// Choice is the likeliest class by one example's logits, or -1 if one is NaN. A lone logit chooses
// between two classes.
func Choice(logits []float32) int {
	best := slices.Index(logits, slices.Max(logits))
	if len(logits) == 1 && best == 0 {
		return count(logits[0] > 0)
	}
	return best
}

func (e *Evaluation) classify(want, got int, score float32) {
	right := float64(count(want == got))
	e.quality.add(right, 1)
	if want < maxRecalls {
		e.recalls[want].add(right, 1)
	}
	if e.Loss.Classes() == 2 {
		e.scores = append(e.scores, scored{score, want == 1})
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Report gives the metrics, and the first two of them, which can be averaged over sites. It then
// begins anew.
func (e *Evaluation) Report() (metrics, means ir.Params) {
	add := func(name string, x float64) {
		if math.IsInf(x, 0) {
			x = math.NaN()
		}
		metrics = append(metrics, ir.Param{Name: name, Tensor: tensor.Scalar(x)})
	}
	add("loss", e.loss.value())
	if e.Loss.Name == MeanSquaredError {
		add("mean_error", e.quality.value())
	} else {
		add("accuracy", e.quality.value())
	}
	classes := e.Loss.Classes()
	if classes <= maxRecalls {
		for class, recall := range e.recalls[:classes] {
			add("recall_"+strconv.Itoa(class), recall.value())
		}
	}
	if classes == 2 {
		add("auroc", areaUnderCurve(e.scores))
	}
	*e = Evaluation{Loss: e.Loss}
	return metrics, metrics[:2:2]
}

// areaUnderCurve is the chance that a positive example outscores a negative one; a tie counts half.
func areaUnderCurve(scores []scored) float64 {
	slices.SortFunc(scores, func(a, b scored) int { return cmp.Compare(a.score, b.score) })
	var wins, positives, negatives float64
	var tied [2]float64
	for i, s := range scores {
		tied[count(s.positive)]++
		if i+1 == len(scores) || scores[i+1].score != s.score {
			wins += tied[1] * (negatives + tied[0]/2)
			negatives, positives, tied = negatives+tied[0], positives+tied[1], [2]float64{}
		}
	}
	return wins / (positives * negatives)
}
