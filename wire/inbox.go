package wire

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"

	"bbnode/ir"
)

// inbox finds memory for arriving messages, and charges them with it until they are released.
type inbox struct {
	limits   Limits
	spoolDir string
	// Large messages from all peers share these two budgets.
	answers, others budget
	spooled         atomic.Int64
	garbage         atomic.Int64 // bytes of large messages released since the last collection
}

// charge is the receipt of a delivered message.
type charge struct {
	budget *budget
	size   int64
}

func newInbox(spoolDir string, limits Limits) (*inbox, error) {
	if err := os.RemoveAll(spoolDir); err != nil {
		return nil, fmt.Errorf("cannot empty the spool folder: %w", err)
	}
	return &inbox{
		limits: limits, spoolDir: spoolDir,
		answers: budget{limit: limits.Memory}, others: budget{limit: limits.Memory},
	}, nil
}

// budgetFor gives a small lane a budget to itself, so that a peer that floods holds up only itself.
func (in *inbox) budgetFor(l lane) *budget {
	switch {
	case !l.large():
		return &budget{limit: smallMemory}
	case l&laneAnswer != 0:
		return &in.answers
	}
	return &in.others
}

// readLarge reads a payload straight into its tensors if those before it make room briskly, and else
// by way of the disk.
func (in *inbox) readLarge(ctx context.Context, b *budget, a *arrival, payload io.Reader) error {
	size := cost(a.header, a.payload)
	if b.reserve(ctx, size, in.limits.Patience) == nil {
		if err := in.read(a, payload, charge{b, size}); err != nil {
			b.adjust(-size, 0)
			return err
		}
		b.adjust(-size, size)
		return nil
	}
	if in.spooled.Add(a.payload) > in.limits.Spool {
		in.spooled.Add(-a.payload)
	} else {
		defer in.spooled.Add(-a.payload)
		if file := in.createSpool(); file != nil {
			defer os.Remove(file.Name())
			defer file.Close()
			var err error
			if payload, err = spool(file, io.LimitReader(payload, a.payload)); err != nil {
				return err
			}
		}
	}
	return in.readInTurn(ctx, b, a, payload)
}

// readInTurn waits for room for as long as it takes, and then reads a payload.
func (in *inbox) readInTurn(ctx context.Context, b *budget, a *arrival, payload io.Reader) error {
	size := cost(a.header, a.payload)
	if err := b.hold(ctx, size); err != nil {
		return err
	}
	err := in.read(a, payload, charge{b, size})
	if err != nil {
		b.adjust(0, -size)
	}
	return err
}

func (in *inbox) read(a *arrival, payload io.Reader, c charge) error {
	// Released memory is not free until it is collected, and the runtime would let the heap double
	// first. Tensors hold no pointers, so a collection costs little beside their transfer.
	if a.payload > maxSmall && in.garbage.Load() > maxGarbage && in.garbage.Swap(0) > 0 {
		runtime.GC()
	}
	if err := a.read(payload); err != nil {
		in.garbage.Add(c.size)
		return err
	}
	*a.charge, a.message.Receipt = c, a.charge
	return nil
}

func (in *inbox) release(m *ir.Message) {
	if c, ok := m.Receipt.(*charge); ok {
		m.Receipt = nil
		in.garbage.Add(c.size)
		c.budget.adjust(0, -c.size)
	}
}

// createSpool gives nil if there is no disk to be had.
func (in *inbox) createSpool() *os.File {
	if in.spoolDir == "" || os.MkdirAll(in.spoolDir, 0o700) != nil {
		return nil
	}
	file, _ := os.CreateTemp(in.spoolDir, "message-")
	return file
}

type spoolFile interface {
	io.Writer
	io.ReaderAt
}

// spool moves a payload to a file, and gives a reader of it. What the disk has no room for stays in
// the network, and is read from there.
func spool(file spoolFile, payload io.Reader) (io.Reader, error) {
	buffer := make([]byte, maxSmall)
	for size := int64(0); ; {
		n, readErr := payload.Read(buffer)
		if readErr != nil && readErr != io.EOF {
			return nil, readErr
		}
		written, writeErr := file.Write(buffer[:n])
		if size += int64(written); readErr != nil || writeErr != nil {
			return io.MultiReader(io.NewSectionReader(file, 0, size), bytes.NewReader(buffer[written:n]), payload), nil
		}
	}
}
