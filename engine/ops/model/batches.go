package model

import (
	"context"
	"sync"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/ir/tensor"
)

// Examples is rows to predict.
type Examples interface {
	Len() int
	// BatchSize is the most rows that a batch should have.
	BatchSize() int
	// BatchOver gives rows and their labels, which may be nil. It may overwrite spare, an earlier
	// batch, and is called from several goroutines at once.
	BatchOver(spare *tensor.Tensor, from, to int) (batch, labels *tensor.Tensor)
}

// Prediction is the network's output for a batch of that many rows.
type Prediction struct {
	Rows           int
	Output, Labels *tensor.Tensor
}

// PredictAll gives take the prediction for each batch, one at a time and in order, until one fails.
// Each thread runs batches of its own, whose size does not depend on the number of threads.
func (p *Predictor) PredictAll(ctx context.Context, examples Examples, take func(Prediction) error) error {
	size := examples.BatchSize()
	if !p.batched.mixes {
		size = min(size, p.batched.rowsAtOnce())
	}
	q := &queue{count: (examples.Len() + size - 1) / size, early: map[int]func() error{}}
	workers := min(max(p.threads, 1), q.count)
	kernel.For(workers, workers, 1, func(int, int) {
		own := p
		if workers > 1 {
			own = newPredictor(p.batched, p.net, p.evaluation.Loss, 1)
		}
		var batch, labels *tensor.Tensor
		for i, ok := q.claim(); ok; i, ok = q.claim() {
			batch, labels = examples.BatchOver(batch, i*size, min((i+1)*size, examples.Len()))
			output, err := own.Predict(ctx, batch)
			made := Prediction{batch.Shape()[0], output, labels}
			q.finish(i, func() error {
				if err != nil {
					return err
				}
				return take(made)
			})
		}
	})
	return q.err
}

// rowsAtOnce is a batch size at which each activation stays in a core's cache, unless reading the
// weights for so few rows would cost more than that saves.
func (b *batched) rowsAtOnce() int {
	const cached, wholeVectors = 192 << 10, 16
	weights := 0
	for _, init := range b.graph.Initializers {
		weights += len(init.Tensor.Bytes())
	}
	rows := max(max(cached, weights/2)/max(b.widest, 1), 1)
	if rows > wholeVectors {
		rows -= rows % wholeVectors
	}
	return rows
}

// queue hands out the numbers below count, and runs what is given back for them in their order.
type queue struct {
	sync.Mutex
	count, claimed, finished int
	early                    map[int]func() error
	err                      error
}

func (q *queue) claim() (i int, ok bool) {
	q.Lock()
	defer q.Unlock()
	q.claimed++
	return q.claimed - 1, q.claimed <= q.count && q.err == nil
}

func (q *queue) finish(i int, end func() error) {
	q.Lock()
	defer q.Unlock()
	for q.early[i] = end; q.err == nil && q.early[q.finished] != nil; q.finished++ {
		q.err = q.early[q.finished]()
		delete(q.early, q.finished)
	}
}
