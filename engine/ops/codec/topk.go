package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"bbnode/engine/ops/cpu/kernel"
	"bbnode/engine/ops/internal/setting"
	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/ir/tensor"
)

// maxWhole is the size up to which topk sends a tensor whole: biases are cheap, and matter.
const maxWhole = 1024

// TopKSettings are those of the codec topk.
type TopKSettings struct {
	Fraction float64 `toml:"fraction" doc:"the share of a model's numbers that is sent; each takes about 5 bytes"`
}

func topK() role.Component {
	return role.Component{
		Role: ir.RoleCodec, Name: "topk", Doc: "Sends the numbers that have changed most since the base, and saves up the other changes.",
		Settings: func() any { return &TopKSettings{Fraction: 0.035} },
		Describe: func(b role.Binding) (*role.Spec, error) {
			fraction := b.Settings.(*TopKSettings).Fraction
			if err := cmp.Or(setting.Positive("fraction", fraction), setting.Between("fraction", fraction, 0, 1)); err != nil {
				return nil, err
			}
			carrier := func(t ir.Type) (ir.Type, error) { return bundleOf(aName, carrierOf(t, entriesType)), nil }
			return spec("topk", carrier, func(int) role.Codec { return &sparsifier{fraction: fraction} }), nil
		},
	}
}

// aName is the type of the hash by which an encoding names what it depends on.
var aName = ir.Type{Kind: ir.KindBytes}

func nameOf(tensors ...*tensor.Tensor) ir.Bytes {
	hash := xxhash.New()
	for _, t := range tensors {
		_, _ = hash.Write(t.Bytes()) // it never fails
	}
	return hash.Sum(nil)
}

// entriesType is the gaps between positions, as varints, and the new values there. A tensor that is
// sent whole has no gaps, and its own shape.
func entriesType([]ir.Dim) ir.Type {
	return bundleOf(ir.Type{Kind: ir.KindBytes}, ir.TensorType(tensor.F32, nil))
}

func whole(t *tensor.Tensor) (ir.Value, error) { return ir.Bundle{ir.Bytes{}, t}, nil }

// sparsifier encodes a value as the name of its base, which is empty if there is none, and the
// entries of each tensor.
type sparsifier struct {
	untrained
	fraction float64
	// unsent is the change that is still owed for each coded tensor; empty for small ones.
	unsent []*tensor.Tensor
	// overlaid is set once this node has laid an encoding over a model of its own, as its peers then
	// do too. There nobody goes back to the base, so a value still holds the changes that were not
	// sent: they help to choose entries, but adding them would count them twice.
	overlaid bool
}

func (s *sparsifier) Encode(_ *role.Call, value, base ir.Value) (ir.Value, error) {
	if base == nil {
		body, err := encodeTensors(value, whole)
		return ir.Bundle{ir.Bytes{}, body}, err
	}
	if err := ir.TypeOf(value).Admits(ir.TypeOf(base)); err != nil {
		return nil, fmt.Errorf("the base is not laid out like the value: %w", err)
	}
	bases := codedTensors(base)
	updates, count := s.updates(codedTensors(value), bases)
	chosen := largest(updates, int(math.Ceil(s.fraction*float64(count))))
	i := -1
	body, err := encodeTensors(value, func(t *tensor.Tensor) (ir.Value, error) {
		if i++; !kernel.AllFinite(updates[i]) {
			return nil, errNotFinite
		} else if t.Len() <= maxWhole {
			return whole(t)
		}
		return s.entries(tensor.Data[float32](t), tensor.Data[float32](bases[i]), updates[i], &chosen), nil
	})
	if err != nil {
		return nil, err
	}
	s.unsent = make([]*tensor.Tensor, len(updates))
	for i, update := range updates {
		s.unsent[i] = tensor.Vector(update...)
	}
	return ir.Bundle{nameOf(bases...), body}, nil
}

// updates gives what is owed for each large tensor, and how many numbers those have.
func (s *sparsifier) updates(values, bases []*tensor.Tensor) (updates [][]float32, count int) {
	updates = make([][]float32, len(values))
	for i, t := range values {
		if t.Len() <= maxWhole {
			continue
		}
		updates[i], count = make([]float32, t.Len()), count+t.Len()
		kernel.Sub(updates[i], tensor.Data[float32](t), tensor.Data[float32](bases[i]))
		if i < len(s.unsent) && s.unsent[i].Len() == t.Len() {
			kernel.Add(updates[i], updates[i], tensor.Data[float32](s.unsent[i]))
		}
	}
	return updates, count
}

// entries takes the chosen numbers out of update.
func (s *sparsifier) entries(value, base, update []float32, chosen *threshold) ir.Value {
	var gaps ir.Bytes
	var values []float32
	next := 0
	for i, u := range update {
		if !chosen.takes(u) {
			continue
		}
		if s.overlaid {
			values = append(values, value[i])
		} else {
			values = append(values, base[i]+u)
		}
		gaps, next, update[i] = binary.AppendUvarint(gaps, uint64(i-next)), i+1, 0
	}
	return ir.Bundle{gaps, tensor.Vector(values...)}
}

func (s *sparsifier) Decode(_ *role.Call, encoded, base ir.Value, origin ir.Type, anyBase bool) (ir.Value, error) {
	if err := expect(bundleOf(aName, ir.Type{}), encoded); err != nil {
		return nil, err
	}
	parts := encoded.(ir.Bundle)
	name := parts[0].(ir.Bytes)
	var bases []*tensor.Tensor
	if len(name) > 0 {
		if base == nil {
			return nil, errors.New("the encoding needs a base, but Decode was given none")
		}
		if err := origin.Admits(ir.TypeOf(base)); err != nil {
			return nil, fmt.Errorf("the base is of the wrong type: %w", err)
		}
		if bases = codedTensors(base); !anyBase && !bytes.Equal(name, nameOf(bases...)) {
			return nil, errors.New("the encoding was made against another base")
		}
	}
	i := -1
	value, err := decodeTensors(parts[1], origin, entriesType, func(v ir.Value) (*tensor.Tensor, error) {
		gaps, values := v.(ir.Bundle)[0].(ir.Bytes), v.(ir.Bundle)[1].(*tensor.Tensor)
		if i++; bases != nil && bases[i].Len() > maxWhole {
			return overlay(bases[i], gaps, tensor.Data[float32](values))
		}
		if len(gaps) > 0 {
			return nil, errPositions
		}
		return values, nil
	})
	s.overlaid = s.overlaid || anyBase && bases != nil && err == nil
	return value, err
}

var errPositions = errors.New("the encoding's positions do not fit its values or its base")

func overlay(base *tensor.Tensor, gaps []byte, values []float32) (*tensor.Tensor, error) {
	out := slices.Clone(tensor.Data[float32](base))
	rest := out
	for _, v := range values {
		gap, n := binary.Uvarint(gaps)
		if n <= 0 || gap >= uint64(len(rest)) {
			return nil, errPositions
		}
		rest[gap] = v
		rest, gaps = rest[gap+1:], gaps[n:]
	}
	if len(gaps) > 0 {
		return nil, errPositions
	}
	return tensor.Of(out, base.Shape()...), nil
}

// State is the flag, and then what is unsent.
func (s *sparsifier) State() ir.Value {
	state := ir.Bundle{tensor.Scalar(s.overlaid)}
	for _, t := range s.unsent {
		state = append(state, t)
	}
	return state
}

// Restore starts afresh from the state of another codec.
func (s *sparsifier) Restore(state ir.Value) error {
	s.unsent, s.overlaid = nil, false
	parts, _ := state.(ir.Bundle)
	if len(parts) > 0 && expect(ir.ScalarType(tensor.Bool), parts[0]) == nil {
		s.unsent, s.overlaid = codedTensors(parts[1:]), tensor.Data[bool](parts[0].(*tensor.Tensor))[0]
	}
	return nil
}
