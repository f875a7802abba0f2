package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"

	"bbnode/ir"
	"bbnode/ir/suggest"
	"bbnode/ir/tensor"
	"bbnode/ir/tensor/npy"
)

// FirstField is the name of an input that stands for the first field of its port.
const FirstField = ""

// Input is the value of one field of a host input: the content of a .npy file, or JSON. That is a
// number or nested lists of numbers, a string for bytes, or {"npy": BASE64}.
type Input = json.RawMessage

// formOf gives inputs as a multipart form, in which a file needs no encoding.
func formOf(inputs map[string]Input) (*payload, error) {
	var buffer bytes.Buffer
	form := multipart.NewWriter(&buffer)
	for name, input := range inputs {
		buffer.Grow(len(input) + bytes.MinRead)
		part, err := form.CreateFormField(name)
		if err == nil {
			_, err = part.Write(input)
		}
		if err != nil {
			return nil, err
		}
	}
	err := form.Close()
	return &payload{buffer.Bytes(), form.FormDataContentType()}, err
}

// inputsOf reads a multipart form, or else a JSON object.
func inputsOf(r *http.Request) (map[string]Input, error) {
	inputs := map[string]Input{}
	r.Body = http.MaxBytesReader(nil, r.Body, maxRequest)
	form, err := r.MultipartReader()
	if err != nil {
		err = decode(r, &inputs)
		return inputs, err
	}
	all := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), maxRequest)+bytes.MinRead))
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // a form that is cut short wraps it
			return inputs, nil
		}
		start := all.Len()
		if err == nil {
			_, err = all.ReadFrom(part)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the request (of at most %d MiB): %w", maxRequest>>20, err)
		}
		if inputs[part.FormName()] != nil {
			return nil, fmt.Errorf("the field %q is given twice", part.FormName())
		}
		inputs[part.FormName()] = all.Bytes()[start:]
	}
}

// fieldsOf gives each input the type of its field.
func fieldsOf(program *ir.Compiled, class, port string, inputs map[string]Input) (map[string]ir.Value, error) {
	if program == nil || program.Partition(class) == nil {
		return nil, errors.New("this node runs no program that could be invoked: it is still joining, or is a relay")
	}
	ports := program.Partition(class).Ports
	i := slices.IndexFunc(ports, func(p ir.Port) bool { return p.Name == port })
	if i < 0 {
		return nil, fmt.Errorf("the class %s of the program %s has no port %q%s", class, program.Name, port,
			choices(port, ports, func(p ir.Port) string { return p.Name }))
	}
	declared, fields := ports[i].Fields, map[string]ir.Value{}
	for name, input := range inputs {
		i := slices.IndexFunc(declared, func(f ir.PortField) bool { return f.Name == name || name == FirstField })
		if i < 0 {
			return nil, fmt.Errorf("the port %s has no field %q%s", port, name, choices(name, declared, func(f ir.PortField) string { return f.Name }))
		}
		field := declared[i]
		if fields[field.Name] != nil {
			return nil, fmt.Errorf("the field %s is given twice", field.Name)
		}
		value, err := valueOf(input, field.Type)
		if err != nil {
			return nil, fmt.Errorf("the field %s: %w", field.Name, err)
		}
		fields[field.Name] = value
	}
	return fields, nil
}

func choices[T any](word string, among []T, name func(T) string) string {
	var names []string
	for _, item := range among {
		names = append(names, name(item))
	}
	if hint := suggest.Hint(word, names); hint != "" {
		return hint
	}
	if len(names) == 0 {
		return "; it has none"
	}
	return "; it has " + strings.Join(names, ", ")
}

func valueOf(input Input, t ir.Type) (ir.Value, error) {
	var text string
	switch t.Kind {
	case ir.KindTrigger:
		return ir.Trigger{}, nil
	case ir.KindBytes:
		err := json.Unmarshal(input, &text)
		return ir.Bytes(text), err
	case ir.KindPeerID:
		err := json.Unmarshal(input, &text)
		return ir.PeerID(text), err
	case ir.KindPeers:
		var peers ir.Peers
		err := json.Unmarshal(input, &peers)
		return peers, err
	}
	value, err := tensorOf(input)
	if err != nil {
		return nil, err
	}
	if t.Shape != nil && value.Rank() == len(t.Shape)-1 {
		value = value.Reshape(append([]int{1}, value.Shape()...)...) // one row of a batch
	}
	if t.Elem == tensor.Undefined || t.Elem == value.DType() {
		return value, nil
	}
	cast := value.Cast(t.Elem)
	if t.Elem.IsFloat() && t.Elem.Size() > value.DType().Size() {
		return cast, nil // it cannot overflow
	}
	after := tensor.As[float64](cast)
	for i, before := range tensor.As[float64](value) {
		if overflows := math.IsInf(after[i], 0) && !math.IsInf(before, 0); overflows || !t.Elem.IsFloat() && after[i] != before {
			return nil, fmt.Errorf("%v does not fit its type, %v", before, t.Elem)
		}
	}
	return cast, nil
}

func tensorOf(input Input) (*tensor.Tensor, error) {
	if bytes.HasPrefix(input, []byte(npy.Magic)) {
		return npy.Read(input)
	}
	if !json.Valid(input) {
		return nil, errors.New("it is neither a .npy file nor JSON")
	}
	if bytes.HasPrefix(bytes.TrimSpace(input), []byte("{")) {
		var file struct {
			NPY []byte `json:"npy"`
		}
		if err := json.Unmarshal(input, &file); err != nil {
			return nil, err
		}
		return npy.Read(file.NPY)
	}
	var nested any
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	if err := decoder.Decode(&nested); err != nil {
		return nil, err
	}
	var shape []int
	for list, ok := nested.([]any); ok; list, ok = list[0].([]any) {
		if shape = append(shape, len(list)); len(list) == 0 {
			break
		}
	}
	if len(shape) > tensor.MaxRank {
		return nil, fmt.Errorf("its lists are nested %d deep; the limit is %d", len(shape), tensor.MaxRank)
	}
	var all numbers
	if err := all.add(nested, shape); err != nil {
		return nil, err
	}
	if len(all.whole) == len(all.floats) {
		return tensor.Of(all.whole, shape...), nil
	}
	return tensor.Of(all.floats, shape...), nil
}

// numbers keeps whole numbers apart, since a float64 cannot hold every int64.
type numbers struct {
	floats []float64
	whole  []int64
}

func (n *numbers) add(nested any, shape []int) error {
	list, isList := nested.([]any)
	if isList != (len(shape) > 0) || isList && len(list) != shape[0] {
		return errors.New("its lists differ in length or depth")
	}
	for _, item := range list {
		if err := n.add(item, shape[1:]); err != nil {
			return err
		}
	}
	if isList {
		return nil
	}
	number, _ := nested.(json.Number)
	if truth, ok := nested.(bool); ok {
		number = map[bool]json.Number{false: "0", true: "1"}[truth]
	}
	float, err := number.Float64()
	if err != nil {
		return fmt.Errorf("%v is not a number", nested)
	}
	n.floats = append(n.floats, float)
	if whole, err := number.Int64(); err == nil {
		n.whole = append(n.whole, whole)
	}
	return nil
}
