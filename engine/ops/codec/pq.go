package codec

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// The limits of pq.
const (
	maxCentroids = 256               // a code is one byte
	maxSamples   = 64 * maxCentroids // Train draws no more than these
	maxDecoded   = 1 << 28           // numbers that one encoding may stand for
)

// PQSettings are those of the codec pq (Jégou, Douze and Schmid 2011).
type PQSettings struct {
	Subvectors    int  `toml:"subvectors" doc:"the parts that a vector is cut into, each sent as one byte"`
	Iterations    int  `toml:"iterations" doc:"rounds of k-means in Train"`
	SendCodebooks bool `toml:"send_codebooks" doc:"send the codebooks, the size of 256 vectors, with each encoding; turn it off where all nodes train on the same samples"`
}

var (
	someVectors = ir.TensorType(tensor.F32, ir.Dims(-1, -1))
	// pqCarrier is the codes, a row for each vector, and the codebooks or their name.
	pqCarrier = bundleOf(ir.TensorType(tensor.U8, ir.Dims(-1, -1)), someVectors, aName)
)

func productQuantizer() role.Component {
	return role.Component{
		Role: ir.RoleCodec, Name: "pq", Doc: "Product quantization of vectors, with codebooks that Train learns.",
		Settings: func() any { return &PQSettings{Subvectors: 16, Iterations: 15, SendCodebooks: true} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			s := *b.Settings.(*PQSettings)
			if err := errors.Join(setting.Between("subvectors", s.Subvectors, 1, 1<<16), setting.Between("iterations", s.Iterations, 1, 1000)); err != nil {
				return nil, err
			}
			carrier := func(t ir.Type) (ir.Type, error) {
				if _, err := ir.Meet(someVectors, t); err != nil {
					return ir.Type{}, fmt.Errorf("pq encodes only vectors, as f32[n, d], not %s; use int8 or topk", t.Brief())
				}
				return pqCarrier, nil
			}
			described := spec("pq", carrier, func(threads int) role.Codec { return &quantizer{PQSettings: s, seed: b.Seed, threads: threads} })
			described.Learns = true
			return described, nil
		},
	}
}

type quantizer struct {
	PQSettings
	seed    uint64 // the job's, so that the same samples give the same codebooks on every node
	threads int
	// codebooks is f32[centroids, d], or nil. Each subvector's codebook lies in its own columns.
	codebooks *tensor.Tensor
}

// columns cuts d columns into subvectors of about one width.
func columns(part, parts, d int) (lo, hi int) {
	return int(int64(part) * int64(d) / int64(parts)), int(int64(part+1) * int64(d) / int64(parts))
}

func vectorsOf(v ir.Value) (data []float32, n, d int, err error) {
	if err := someVectors.Admits(ir.TypeOf(v)); err != nil {
		return nil, 0, 0, fmt.Errorf("pq takes vectors: %w", err)
	}
	t := v.(*tensor.Tensor)
	if data = tensor.Data[float32](t); !kernel.AllFinite(data) {
		return nil, 0, 0, errors.New("the vectors hold NaN or infinity")
	}
	return data, t.Shape()[0], t.Shape()[1], nil
}

func (q *quantizer) Train(c *role.Call, samples ir.Value) error {
	all, n, d, err := vectorsOf(samples)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return errors.New("pq cannot train on no samples")
	}
	var drawn []float32
	for _, row := range rand.New(rand.NewPCG(q.seed, 0)).Perm(n)[:min(n, maxSamples)] {
		drawn = append(drawn, all[row*d:][:d]...)
	}
	codebooks := make([]float32, min(n, maxCentroids)*d)
	parts := min(q.Subvectors, d)
	kernel.For(q.threads, parts, 1, func(first, end int) {
		for part := first; part < end && c.Err() == nil; part++ {
			means := newKMeans(codebooks, d, part, parts)
			means.seed(drawn, rand.New(rand.NewPCG(q.seed, uint64(1+part))))
			for i := 0; i < q.Iterations && c.Err() == nil; i++ {
				means.improve(drawn)
			}
		}
	})
	if c.Err() != nil {
		return c.Err()
	}
	q.codebooks = tensor.Of(codebooks, len(codebooks)/d, d)
	return nil
}

func (q *quantizer) Encode(_ *role.Call, value, _ ir.Value) (ir.Value, error) {
	vectors, n, d, err := vectorsOf(value)
	switch {
	case err != nil:
		return nil, err
	case q.codebooks == nil:
		return nil, errors.New("pq has no codebooks yet; the program must Train it before it encodes")
	case d != q.codebooks.Shape()[1]:
		return nil, fmt.Errorf("the vectors have %d dimensions, but pq was trained on %d", d, q.codebooks.Shape()[1])
	case len(vectors) > maxDecoded:
		return nil, fmt.Errorf("the vectors have %d numbers; pq encodes up to %d at once", len(vectors), maxDecoded)
	}
	parts := min(q.Subvectors, d)
	codes := make([]uint8, n*parts)
	kernel.For(q.threads, parts, 1, func(first, end int) {
		for part := first; part < end; part++ {
			newKMeans(tensor.Data[float32](q.codebooks), d, part, parts).assign(vectors, func(row, centroid int) {
				codes[row*parts+part] = uint8(centroid)
			})
		}
	})
	if q.SendCodebooks {
		return ir.Bundle{tensor.Of(codes, n, parts), q.codebooks, ir.Bytes{}}, nil
	}
	return ir.Bundle{tensor.Of(codes, n, parts), tensor.New(tensor.F32, 0, 0), nameOf(q.codebooks)}, nil
}

func (q *quantizer) Decode(_ *role.Call, encoded, _ ir.Value, origin ir.Type, _ bool) (ir.Value, error) {
	if err := expect(pqCarrier, encoded); err != nil {
		return nil, err
	}
	fields := encoded.(ir.Bundle)
	codes, source := fields[0].(*tensor.Tensor), fields[1]
	if name := fields[2].(ir.Bytes); len(name) > 0 {
		if source = q.codebooks; q.codebooks == nil || !bytes.Equal(name, nameOf(q.codebooks)) {
			return nil, errors.New("the encoding was made with other codebooks; train on the same samples, or set send_codebooks")
		}
	}
	codebooks, centroids, d, err := vectorsOf(source)
	if err != nil {
		return nil, err
	}
	n, parts := codes.Shape()[0], codes.Shape()[1]
	if parts == 0 || parts > d || n > maxDecoded/d || n > 0 && int(slices.Max(codes.Bytes())) >= centroids {
		return nil, errors.New("the encoding's codes do not fit its codebooks")
	}
	if err := origin.Admits(ir.TensorType(tensor.F32, ir.Dims(n, d))); err != nil {
		return nil, fmt.Errorf("the encoding is of other vectors: %w", err)
	}
	vectors := make([]float32, n*d)
	for i, code := range codes.Bytes() {
		lo, hi := columns(i%parts, parts, d)
		copy(vectors[i/parts*d+lo:], codebooks[int(code)*d:][lo:hi])
	}
	return tensor.Of(vectors, n, d), nil
}

func (q *quantizer) State() ir.Value {
	if q.codebooks == nil {
		return nil
	}
	return q.codebooks
}

// Restore starts untrained from the state of another codec.
func (q *quantizer) Restore(state ir.Value) error {
	q.codebooks = nil
	if data, centroids, _, err := vectorsOf(state); err == nil && len(data) > 0 && centroids <= maxCentroids {
		q.codebooks = state.(*tensor.Tensor)
	}
	return nil
}
