package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"bbnode/ir"
	"bbnode/ir/pack"
)

// violation is an error that only a broken or hostile peer causes.
type violation struct{ error }

func (v violation) Unwrap() error { return v.error }

// decoder reads the envelopes of one stream.
type decoder struct {
	r        *bufio.Reader
	lane     lane
	edges    []ir.Edge
	from, to string // classes
	limit    int64

	forms  map[string]*form
	values ir.Bundle // empty between messages
	buffer []byte
	rest   []byte // of the envelope's header
}

// arrival is a message whose header has passed every check, and whose payload is yet to be read.
type arrival struct {
	*form
	decoder *decoder
	message *ir.Message
	charge  *charge
	header  int
}

// nextEnvelope reads a header, and gives the number of bytes that it took.
func (d *decoder) nextEnvelope() (int, error) {
	var prefix []byte
	for len(prefix) == 0 || prefix[len(prefix)-1] >= 0x80 && len(prefix) < binary.MaxVarintLen32 {
		b, err := d.r.ReadByte()
		if err != nil {
			return 0, err
		}
		prefix = append(prefix, b)
	}
	size, n := binary.Uvarint(prefix)
	if n <= 0 || size > maxHeader {
		return 0, violation{fmt.Errorf("an envelope's header has more than %d bytes", maxHeader)}
	}
	d.rest = slices.Grow(d.buffer[:0], int(size))[:size]
	if size <= maxSmall {
		d.buffer = d.rest // a larger one is not kept for an idle stream
	}
	_, err := io.ReadFull(d.r, d.rest)
	return n + int(size), err
}

// more reports whether the envelope has another message.
func (d *decoder) more() bool { return len(d.rest) > 0 }

// nextMessage checks the envelope's next message, before anything is allocated for its payload.
func (d *decoder) nextMessage() (arrival, error) {
	room := new(struct {
		ir.Message
		fills  [2]ir.Fill
		charge charge
	})
	m := &room.Message
	encoded, n, err := consumeMessage(d.rest, m)
	if err != nil {
		return arrival{}, violation{err}
	}
	f, err := d.formOf(encoded)
	if err != nil {
		return arrival{}, violation{err}
	}
	if laneOf(f.kind, int64(n)+f.payload) != d.lane {
		return arrival{}, violation{fmt.Errorf("a %v of %d bytes came on the wrong lane", f.kind, f.payload)}
	}
	if m.Kind = f.kind; f.fills != nil {
		m.Fills = append(room.fills[:0], f.fills...)
	}
	d.rest = d.rest[n:]
	return arrival{f, d, m, &room.charge, n}, nil
}

// read completes the message with its payload.
func (a *arrival) read(payload io.Reader) error {
	if a.values == nil {
		return nil
	}
	values, err := a.values.ReadBundle(a.decoder.values, payload)
	a.decoder.values = values[:0]
	defer clear(values)
	if errors.Is(err, pack.ErrBool) {
		return violation{err}
	} else if err != nil {
		return err
	}
	for i := range a.message.Fills {
		if fill := &a.message.Fills[i]; fill.Value == nil {
			fill.Value, values = values[0], values[1:]
		}
	}
	return nil
}
