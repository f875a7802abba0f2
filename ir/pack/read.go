package pack

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// ErrBool is the one fault that [Layout.Read] can find in a payload.
var ErrBool = errors.New("a bool tensor holds something other than 0 and 1")

// Check gives the exact type of the value and the size of its payload, or says why no value has
// this layout. It allocates nothing for the payload, so a layout from anywhere may be checked.
func (l *Layout) Check() (t ir.Type, size int64, err error) {
	p := parser{words: l.GetWords(), names: l.GetNames()}
	p.value(&t, 0)
	if len(p.words) > 0 || len(p.names) > 0 {
		p.fail(errors.New("a value's layout goes on after its end"))
	}
	if p.err != nil {
		return ir.Type{}, 0, p.err
	}
	return t, p.size, nil
}

// Read makes the value, reading its segments from r straight into the new tensors. It allocates as
// much as the layout says: first see that the size from [Layout.Check] is acceptable.
func (l *Layout) Read(r io.Reader) (ir.Value, error) {
	p := parser{words: l.GetWords(), names: l.GetNames(), payload: r}
	v := p.value(new(ir.Type), 0)
	if p.err != nil {
		return nil, p.err
	}
	return v, nil
}

// ReadBundle is [Layout.Read] for a layout that is known to be a bundle's. It appends the parts to dst.
func (l *Layout) ReadBundle(dst ir.Bundle, r io.Reader) (ir.Bundle, error) {
	p := parser{words: l.GetWords(), names: l.GetNames(), payload: r}
	p.word()
	dst = p.readParts(dst, new(ir.Type), 0)
	return dst, p.err
}

// parser walks a layout. Without a payload it works out the type, into t; with one, the value.
// After its first error every word is 0, which ends the walk.
type parser struct {
	words   []uint64
	names   []byte
	payload io.Reader
	parts   int
	size    int64
	err     error
}

func (p *parser) value(t *ir.Type, depth int) ir.Value {
	switch p.upTo(tagParams, "kind") {
	case tagTensor:
		return p.tensor(t)
	case tagTrigger:
		t.Kind = ir.KindTrigger
		return ir.Trigger{}
	case tagPeerID:
		t.Kind = ir.KindPeerID
		return ir.PeerID(p.name())
	case tagPeers:
		t.Kind = ir.KindPeers
		peers := make(ir.Peers, p.count())
		for i := range peers {
			peers[i] = ir.PeerID(p.name())
		}
		return peers
	case tagRequestID:
		t.Kind = ir.KindRequestID
		return ir.RequestID{Incarnation: p.word(), Sequence: p.word()}
	case tagBytes:
		t.Kind = ir.KindBytes
		var data ir.Bytes
		if size := p.upTo(math.MaxInt, "size"); p.segment(size) {
			data = make(ir.Bytes, size)
			p.read(data)
		}
		return data
	case tagBundle:
		return p.bundle(t, depth)
	case tagParams:
		return p.params(t)
	}
	return nil
}

func (p *parser) bundle(t *ir.Type, depth int) ir.Value {
	if depth == MaxDepth {
		p.fail(errDepth)
	}
	if p.payload != nil {
		return p.readParts(ir.Bundle{}, t, depth)
	}
	t.Kind, t.Fields = ir.KindBundle, make([]ir.Field, p.count())
	for i := range t.Fields {
		p.value(&t.Fields[i].Type, depth+1)
	}
	return nil
}

func (p *parser) readParts(dst ir.Bundle, t *ir.Type, depth int) ir.Bundle {
	count := p.count()
	dst = slices.Grow(dst, count)
	for range count {
		dst = append(dst, p.value(t, depth+1))
	}
	return dst
}

func (p *parser) params(t *ir.Type) ir.Params {
	params := make(ir.Params, p.count())
	t.Kind, t.Fields = ir.KindParams, make([]ir.Field, len(params))
	for i := range params {
		field := &t.Fields[i]
		field.Name, field.Use = p.name(), ir.Use(p.upTo(int(ir.Frozen), "use"))
		params[i] = ir.Param{Name: field.Name, Use: field.Use, Tensor: p.tensor(&field.Type)}
	}
	return params
}

func (p *parser) tensor(t *ir.Type) *tensor.Tensor {
	dtype := tensor.DType(p.upTo(math.MaxUint8, "element type"))
	shape := make([]int, p.upTo(tensor.MaxRank, "rank"))
	for i := range shape {
		shape[i] = p.upTo(math.MaxInt, "dimension")
	}
	size, err := tensor.ByteSize(dtype, shape)
	p.fail(err)
	if !p.segment(size) {
		*t = ir.TensorType(dtype, ir.Dims(shape...))
		return nil
	}
	value := tensor.New(dtype, shape...)
	p.read(value.Bytes())
	if dtype == tensor.Bool && size > 0 && slices.Max(value.Bytes()) > 1 {
		p.fail(ErrBool)
	}
	return value
}

// segment counts size bytes of payload, and reports whether they are to be read.
func (p *parser) segment(size int) bool {
	if int64(size) > MaxSize-p.size {
		p.fail(fmt.Errorf("a value has more than %d bytes", int64(MaxSize)))
		return false
	}
	p.size += int64(size)
	return p.payload != nil && p.err == nil
}

func (p *parser) read(data []byte) {
	if _, err := io.ReadFull(p.payload, data); err == io.EOF {
		p.fail(io.ErrUnexpectedEOF)
	} else {
		p.fail(err)
	}
}

// count is the length of a list, each of whose parts takes a word at least.
func (p *parser) count() int {
	count := p.upTo(len(p.words), "count")
	if p.parts += count; p.parts > MaxParts {
		p.fail(errParts)
		return 0
	}
	return count
}

func (p *parser) name() string {
	length := p.upTo(len(p.names), "name length")
	name := string(p.names[:length])
	p.names = p.names[length:]
	return name
}

func (p *parser) upTo(limit int, what string) int {
	word := p.word()
	if word > uint64(limit) {
		p.fail(fmt.Errorf("a value's layout has the %s %d, above the limit of %d", what, word, limit))
		return 0
	}
	return int(word)
}

func (p *parser) word() uint64 {
	if len(p.words) == 0 {
		p.fail(errors.New("a value's layout ends too soon"))
	}
	if p.err != nil {
		return 0
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}
