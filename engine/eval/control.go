package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"bbnode/ir"
	"bbnode/ir/tensor"
)

// branch compiles an If.
func (c *compiler) branch(n *ir.Node, sc *scope) (func(*Frame, *step) error, error) {
	if len(n.Inputs) != 1 {
		return nil, fmt.Errorf("it takes one condition, but has %d inputs", len(n.Inputs))
	}
	var branches [2]*block
	for i, attr := range []string{"then_branch", "else_branch"} {
		b, err := c.subgraph(n, attr, sc)
		if err != nil {
			return nil, err
		}
		if len(b.inputs) != 0 || len(b.outputs) != len(n.Outputs) {
			return nil, fmt.Errorf("its %s must have no inputs and %d outputs, but has %d and %d",
				attr, len(n.Outputs), len(b.inputs), len(b.outputs))
		}
		branches[i] = b
	}
	return func(f *Frame, s *step) error {
		holds, err := single[bool](f.slots[s.in[0]].value, "condition")
		if err != nil {
			return err
		}
		if holds {
			return f.block(branches[0], f.outputSlots(s))
		}
		return f.block(branches[1], f.outputSlots(s))
	}, nil
}

// outputSlots are the slots of a step's outputs, which are defined in a row.
func (f *Frame) outputSlots(s *step) []slot {
	if len(s.out) == 0 {
		return nil
	}
	return f.slots[s.out[0]:][:len(s.out)]
}

// loop is a compiled Loop. The node takes a trip count, a condition and the carried values; its
// body takes the turn's number, the condition and the carried values, and gives the condition, the
// carried values and a row of each scan output.
type loop struct {
	body    *block
	carried int
	// rowTypes are the declared types of the scan outputs' rows, for a loop of no turns.
	rowTypes []ir.Type
}

// loopState is the memory of a loop in one frame.
type loopState struct {
	// results are the body's outputs in the latest turn.
	results []slot
	scans   []scan
}

// The condition that a body is given: it runs only while that holds.
var holding = tensor.Scalar(true)

func (c *compiler) loop(n *ir.Node, sc *scope) (func(*Frame, *step) error, error) {
	body, err := c.subgraph(n, "body", sc)
	if err != nil {
		return nil, err
	}
	l := &loop{body: body, carried: max(len(n.Inputs)-2, 0)}
	if len(body.inputs) != 2+l.carried || len(body.outputs) != 1+len(n.Outputs) || len(n.Outputs) < l.carried {
		return nil, fmt.Errorf("it has %d carried values and %d outputs, which do not fit a body with %d inputs and %d outputs",
			l.carried, len(n.Outputs), len(body.inputs), len(body.outputs))
	}
	for _, output := range ir.Attr[*ir.Graph](n, "body", nil).Outputs[1+l.carried:] {
		l.rowTypes = append(l.rowTypes, output.Type)
	}
	return l.run, nil
}

func (l *loop) run(f *Frame, s *step) error {
	trips, err := l.trips(f, s)
	if err != nil {
		return err
	}
	state := State[loopState](&f.call)
	if state.results == nil {
		state.results, state.scans = make([]slot, len(l.body.outputs)), make([]scan, len(l.rowTypes))
	}
	carried := state.results[1:][:l.carried]
	for i := range carried {
		carried[i] = f.share(s.in[2+i])
	}
	for turn, more := int64(0), true; more && turn < trips; turn++ {
		if more, err = l.turn(f, state, turn); err != nil {
			return err
		}
	}
	out := f.outputSlots(s)
	copy(out, carried)
	clear(carried)
	for i := range state.scans {
		if out[l.carried+i].value, err = state.scans[i].finish(l.rowTypes[i]); err != nil {
			return err
		}
	}
	return nil
}

// trips is the most turns that the node's first two inputs allow.
func (l *loop) trips(f *Frame, s *step) (int64, error) {
	if len(s.in) > 1 && s.in[1] != leftOut {
		if holds, err := single[bool](f.slots[s.in[1]].value, "condition"); !holds {
			return 0, err
		}
	}
	if len(s.in) > 0 && s.in[0] != leftOut {
		return single[int64](f.slots[s.in[0]].value, "trip count")
	}
	return math.MaxInt64, nil
}

// turn runs the body once. An absent condition ends the loop.
func (l *loop) turn(f *Frame, state *loopState, number int64) (more bool, err error) {
	if err := f.call.Context.Err(); err != nil {
		return false, err
	}
	inputs := l.body.inputs
	if l.body.reads[0] {
		b := f.pool.take(8)
		b.tensor.Reset(tensor.I64, nil, b.memory[:8])
		tensor.Data[int64](&b.tensor)[0] = number
		f.slots[inputs[0]] = slot{&b.tensor, b}
	}
	f.slots[inputs[1]].value = holding
	for i, index := range inputs[2:] {
		f.slots[index], state.results[1+i] = state.results[1+i], slot{}
	}
	if err := f.block(l.body, state.results); err != nil {
		return false, err
	}
	for i := range state.scans {
		row := &state.results[1+l.carried+i]
		if err := state.scans[i].add(row.value); err != nil {
			return false, fmt.Errorf("scan output %d in turn %d: %w", i, number, err)
		}
		f.empty(row)
	}
	if condition := &state.results[0]; condition.value != nil {
		more, err = single[bool](condition.value, "condition")
		f.empty(condition)
	}
	return more, err
}

// single is the one element of a condition or a trip count.
func single[T bool | int64](v ir.Value, what string) (T, error) {
	t, ok := v.(*tensor.Tensor)
	if want := tensor.DTypeOf[T](); !ok || t.DType() != want || t.Len() != 1 {
		var zero T
		return zero, fmt.Errorf("the %s must be a single %v, but is %v", what, want, ir.TypeOf(v))
	}
	return tensor.Data[T](t)[0], nil
}

// scan stacks a tensor from each turn of a loop.
type scan struct {
	dtype tensor.DType
	shape []int
	rows  int
	data  []byte
}

func (s *scan) add(v ir.Value) error {
	row, ok := v.(*tensor.Tensor)
	if !ok {
		return errors.New("it is absent or no tensor")
	}
	if s.rows == 0 {
		s.dtype, s.shape = row.DType(), row.Shape()
	}
	if row.DType() != s.dtype || !slices.Equal(row.Shape(), s.shape) {
		return fmt.Errorf("it is %v, but was %v%v before", row, s.dtype, s.shape)
	}
	if len(s.data)+len(row.Bytes()) > MaxTensorBytes {
		return fmt.Errorf("it has outgrown the limit of %d MiB", MaxTensorBytes>>20)
	}
	s.rows++
	s.data = append(s.data, row.Bytes()...)
	return nil
}

// finish gives the stack, and empties s.
func (s *scan) finish(row ir.Type) (*tensor.Tensor, error) {
	done := *s
	*s = scan{}
	if done.rows == 0 {
		done.dtype = row.Elem
		if row.Elem == tensor.Undefined {
			done.dtype = tensor.F32
		}
		for _, dim := range row.Shape {
			done.shape = append(done.shape, max(dim.Size, 0))
		}
	}
	return tensor.FromBytes(done.dtype, append([]int{done.rows}, done.shape...), done.data)
}
