package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"bbnode/ir"
	"bbnode/ir/pack"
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

// The fields of a wirepb.Form, and of a pack.Layout.
const (
	fieldKind, fieldEdges, fieldValues = 1, 2, 3
	fieldWords, fieldNames             = 1, 2
)

var errHeader = errors.New("an envelope's header cannot be read")

// appendMessage encodes a header that has m alone. Values is nil if it has none.
func appendMessage(dst []byte, m *ir.Message, edges []uint64, values *pack.Layout) []byte {
	dst, message := beginField(dst, fieldMessages)
	dst, form := beginField(dst, fieldForm)
	dst = appendList(appendNumber(dst, fieldKind, uint64(m.Kind)), fieldEdges, edges)
	if values != nil {
		var layout int
		dst, layout = beginField(dst, fieldValues)
		dst = endField(appendText(appendList(dst, fieldWords, values.Words), fieldNames, values.Names), layout)
	}
	dst = endField(dst, form)
	dst = appendNumber(dst, fieldIncarnation, m.Incarnation)
	dst = appendNumber(dst, fieldSequence, m.Sequence)
	dst = appendNumber(dst, fieldRequestIncarnation, m.Request.Incarnation)
	dst = appendNumber(dst, fieldRequestSequence, m.Request.Sequence)
	dst = appendNumber(dst, fieldTimeout, uint64(m.Timeout))
	dst = appendNumber(dst, fieldFloor, m.Floor)
	return endField(appendText(dst, fieldReason, m.Reason[:min(len(m.Reason), maxReason)]), message)
}

// tag is a byte, since no field's number is above 15.
func tag(field protowire.Number, kind protowire.Type) byte {
	return byte(protowire.EncodeTag(field, kind))
}

// beginField leaves one byte for the length of a field, and says where its content starts.
func beginField(dst []byte, field protowire.Number) ([]byte, int) {
	return append(dst, tag(field, protowire.BytesType), 0), len(dst) + 2
}

func endField(dst []byte, start int) []byte {
	size := len(dst) - start
	if size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	return slices.Replace(dst, start-1, start, protowire.AppendVarint(nil, uint64(size))...)
}

func appendNumber(dst []byte, field protowire.Number, number uint64) []byte {
	if number == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, tag(field, protowire.VarintType)), number)
}

func appendList(dst []byte, field protowire.Number, numbers []uint64) []byte {
	if len(numbers) == 0 {
		return dst
	}
	dst, start := beginField(dst, field)
	for _, number := range numbers {
		dst = binary.AppendUvarint(dst, number)
	}
	return endField(dst, start)
}

func appendText[T string | []byte](dst []byte, field protowire.Number, text T) []byte {
	if len(text) == 0 {
		return dst
	}
	dst, start := beginField(dst, field)
	return endField(append(dst, text...), start)
}

// consumeMessage reads the first message of a header into m, but for its form, which it leaves
// encoded. It also gives the number of bytes that the message takes.
func consumeMessage(header []byte, m *ir.Message) (form []byte, size int, err error) {
	field, kind, start := protowire.ConsumeTag(header)
	if start < 0 || field != fieldMessages || kind != protowire.BytesType {
		return nil, 0, errHeader
	}
	body, size := protowire.ConsumeBytes(header[start:])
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
	return form, start + size, nil
}
