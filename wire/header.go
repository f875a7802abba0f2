package wire

import (
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"bbnode/ir"
)

// A wirepb.Header is written and read here, a message at a time: its messages are encoded before it
// is known which of them travel together, and the generated code would cost more than all else that
// is done for a small one. A test holds the two to each other.

// fieldMessages is the one field of a wirepb.Header.
const fieldMessages = 1

// The fields of a wirepb.Message.
const (
	fieldForm = 1 + iota
	fieldIncarnation
	fieldSequence
	fieldRequestIncarnation
	fieldRequestSequence
	fieldTimeout
	fieldFloor
	fieldReason
)

var errHeader = errors.New("an envelope's header cannot be read")

func appendBytes(dst []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), data)
}

// appendMessage encodes the wirepb.Message of m, whose form is already encoded.
func appendMessage(dst []byte, m *ir.Message, form []byte) []byte {
	dst = appendBytes(dst, fieldForm, form)
	for field, number := range [...]uint64{
		fieldIncarnation: m.Incarnation, fieldSequence: m.Sequence,
		fieldRequestIncarnation: m.Request.Incarnation, fieldRequestSequence: m.Request.Sequence,
		fieldTimeout: uint64(m.Timeout), fieldFloor: m.Floor,
	} {
		if number != 0 {
			dst = protowire.AppendVarint(protowire.AppendTag(dst, protowire.Number(field), protowire.VarintType), number)
		}
	}
	if m.Reason != "" {
		dst = appendBytes(dst, fieldReason, []byte(m.Reason[:min(len(m.Reason), maxReason)]))
	}
	return dst
}

// consumeMessage reads the first message of a header into m, but for its form, which it leaves
// encoded. It also gives the number of bytes that the message takes.
func consumeMessage(header []byte, m *ir.Message) (form []byte, size int, err error) {
	field, kind, tag := protowire.ConsumeTag(header)
	if tag < 0 || field != fieldMessages || kind != protowire.BytesType {
		return nil, 0, errHeader
	}
	body, size := protowire.ConsumeBytes(header[tag:])
	if size < 0 {
		return nil, 0, errHeader
	}
	var numbers [fieldReason]uint64
	var reason []byte
	for len(body) > 0 {
		field, kind, n := protowire.ConsumeTag(body)
		if n < 0 {
			return nil, 0, errHeader
		}
		switch body = body[n:]; {
		case kind == protowire.VarintType && field < fieldReason:
			numbers[field], n = protowire.ConsumeVarint(body)
		case kind == protowire.BytesType && field == fieldForm:
			form, n = protowire.ConsumeBytes(body)
		case kind == protowire.BytesType && field == fieldReason:
			reason, n = protowire.ConsumeBytes(body)
		default:
			n = protowire.ConsumeFieldValue(field, kind, body)
		}
		if n < 0 {
			return nil, 0, errHeader
		}
		body = body[n:]
	}
	if len(reason) > maxReason {
		return nil, 0, fmt.Errorf("a refusal's reason has more than %d bytes", maxReason)
	}
	m.Incarnation, m.Sequence = numbers[fieldIncarnation], numbers[fieldSequence]
	m.Request = ir.RequestID{Incarnation: numbers[fieldRequestIncarnation], Sequence: numbers[fieldRequestSequence]}
	m.Timeout, m.Floor, m.Reason = time.Duration(numbers[fieldTimeout]), numbers[fieldFloor], string(reason)
	return form, tag + size, nil
}
