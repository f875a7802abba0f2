package admin

import (
	"maps"
	"math"
	"regexp"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// numbered matches the name of a metric of which there is one for each class.
var numbered = regexp.MustCompile(`_\d+$`)

// Headline is the metrics that fit a line for people: all but those that are numbered by class.
func Headline(metrics map[string]float64) map[string]float64 {
	headline := maps.Clone(metrics)
	maps.DeleteFunc(headline, func(name string, _ float64) bool { return numbered.MatchString(name) })
	return headline
}

// Names has the names of nodes. One that is not in it is shown by its id.
type Names map[ir.PeerID]string

// NamesOf names a node and its peers, except those whose name is empty or not theirs alone.
func NamesOf(self ir.PeerID, name string, others []Peer) Names {
	peers := append([]Peer{{ID: self, Name: name}}, others...)
	bearers := map[string]int{}
	for _, peer := range peers {
		bearers[peer.Name]++
	}
	names := Names{}
	for _, peer := range peers {
		if peer.Name != "" && bearers[peer.Name] == 1 {
			names[peer.ID] = peer.Name
		}
	}
	return names
}

// Of is the name of a node, or else its id.
func (n Names) Of(id ir.PeerID) string {
	if name, ok := n[id]; ok {
		return name
	}
	return string(id)
}

// Plain gives a value as JSON can hold it: a tensor as nested lists, with null for a number that is
// not finite; peers by name; bytes as a string; parameters as an object; a trigger as true.
func Plain(value ir.Value, names Names) any {
	switch v := value.(type) {
	case *tensor.Tensor:
		return nest(elements(v), v.Shape())
	case ir.Trigger:
		return true
	case ir.PeerID:
		return names.Of(v)
	case ir.Peers:
		return mapped(v, func(id ir.PeerID) any { return names.Of(id) })
	case ir.Bytes:
		return string(v)
	case ir.Bundle:
		return mapped(v, func(part ir.Value) any { return Plain(part, names) })
	case ir.Params:
		object := map[string]any{}
		for _, param := range v {
			object[param.Name] = Plain(param.Tensor, names)
		}
		return object
	}
	return value
}

func mapped[T any](list []T, f func(T) any) []any {
	out := make([]any, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

func elements(t *tensor.Tensor) []any {
	switch dtype := t.DType(); {
	case dtype == tensor.Bool:
		return mapped(tensor.Data[bool](t), func(v bool) any { return v })
	case dtype == tensor.U64:
		return mapped(tensor.Data[uint64](t), func(v uint64) any { return v })
	case dtype == tensor.F64:
		return mapped(tensor.Data[float64](t), finite)
	case dtype.IsFloat():
		return mapped(tensor.As[float32](t), finite)
	}
	return mapped(tensor.As[int64](t), func(v int64) any { return v })
}

func finite[T float32 | float64](v T) any {
	if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
		return nil
	}
	return v
}

func nest(flat []any, shape []int) any {
	if len(shape) == 0 {
		return flat[0]
	}
	rows, size := make([]any, shape[0]), tensor.Count(shape[1:])
	for i := range rows {
		rows[i] = nest(flat[i*size:][:size], shape[1:])
	}
	return rows
}
