// Package ir says what a program is: graphs of ops, the values that flow through them and the
// types of those values, the partitions that the compiler makes, and the messages between them.
package ir

import "bbnode/ir/tensor"

// Value is what flows along an edge of a graph: a *tensor.Tensor (a scalar has rank 0), [Trigger],
// [PeerID], [Peers], [RequestID], [Bytes], [Bundle] or [Params]. Values are immutable. Nil is the
// absent value: an op that is given one does not fire.
type Value any

// Trigger says that something happened, and nothing more.
type Trigger struct{}

// PeerID is the text form of a node's libp2p identity.
type PeerID string

// Peers is a list of nodes.
type Peers []PeerID

// RequestID names a request among those of the node that opened it.
type RequestID struct{ Incarnation, Sequence uint64 }

// Bytes is a string of bytes.
type Bytes []byte

// Bundle is several values as one.
type Bundle []Value

// Params is named tensors in a fixed order: a model's parameters, an update to them, or metrics.
type Params []Param

// Param is one tensor of a [Params].
type Param struct {
	Name   string
	Use    Use
	Tensor *tensor.Tensor
}

// Use says how training treats a tensor.
type Use uint8

// The uses of a parameter.
const (
	Trained   Use = iota // changed by the optimizer
	Statistic            // averaged among peers, but never touched by an optimizer
	Frozen               // never changed
)

// Get is the tensor of that name, or nil.
func (p Params) Get(name string) *tensor.Tensor {
	for _, param := range p {
		if param.Name == name {
			return param.Tensor
		}
	}
	return nil
}

// SizeOf is the number of payload bytes in v.
func SizeOf(v Value) int {
	size := 0
	switch v := v.(type) {
	case *tensor.Tensor:
		size = len(v.Bytes())
	case Bytes:
		size = len(v)
	case PeerID:
		size = len(v)
	case Peers:
		for _, id := range v {
			size += len(id)
		}
	case Bundle:
		for _, part := range v {
			size += SizeOf(part)
		}
	case Params:
		for _, param := range v {
			size += len(param.Tensor.Bytes())
		}
	}
	return size
}
