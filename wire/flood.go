package wire

import (
	"errors"
	"fmt"

	"bbnode/ir"
)

// floodWatch tells a flood on one stream from a busy program. No rate can: a program may send as
// fast as it likes, and a receiver may be slow. So it looks for two things that a node never does,
// whatever its program:
//
//   - to write more than a window of messages without waiting until they have been taken in;
//   - to write again, on one stream, messages that nobody waits for.
//
// A peer that does neither is held to the pace of the receiver.
type floodWatch struct {
	unconfirmed int
	newest      uint64 // sequence number
	repeats     int
}

func (f *floodWatch) message(m *ir.Message) error {
	if f.unconfirmed++; f.unconfirmed > window {
		return violation{fmt.Errorf("it floods: it sent more than %d messages without waiting for this node", window)}
	}
	if awaited(m) {
		return nil
	}
	if m.Sequence > f.newest {
		f.newest = m.Sequence
	} else if f.repeats++; f.repeats > maxRepeats {
		return violation{fmt.Errorf("it floods: it repeated more than %d messages", maxRepeats)}
	}
	return nil
}

// pause opens the next window. Behind an empty envelope that is not yet acknowledged, nothing may follow.
func (f *floodWatch) pause(following int) error {
	if f.unconfirmed = 0; following > 0 {
		return violation{errors.New("it floods: it asked whether it may go on, and did not wait for the answer")}
	}
	return nil
}
