package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bbnode/ir"
	"bbnode/ir/suggest"
)

func (s *scope) hostCall() *Answer {
	if root := s.find(func(s *scope) bool { return s.call != nil }); root != nil {
		return root.call
	}
	return nil
}

// Invoke feeds a host input. An [Answer] with that call's number comes when all that follows from it
// has ended.
func (e *Engine) Invoke(now time.Duration, call uint64, port string, fields map[string]ir.Value) error {
	if e.now = now; e.failure != nil {
		return fmt.Errorf("the node has failed: %w", e.failure)
	}
	event, err := e.hostEvent(port, fields)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(e.code.handlers, func(h *handler) bool {
		return h.Event == ir.EventHost && ir.Attr(e.code.sources[h.Source], "port", "") == port
	})
	s := e.fire(e.code.handlers[i], nil, event...).scope
	s.call, e.calls[call] = &Answer{Call: call}, s
	s.settled = func() {
		if e.calls[call] != s {
			return
		}
		if s.call.Err == nil && len(s.call.Outputs) == 0 && s.cause != "" {
			s.call.Err = errors.New(s.cause)
		}
		delete(e.calls, call)
		e.effects.Answers = append(e.effects.Answers, *s.call)
	}
	return nil
}

// Abandon stops the work on a host call, which then gets no answer.
func (e *Engine) Abandon(now time.Duration, call uint64) {
	if e.now = now; e.calls[call] != nil {
		s := e.calls[call]
		delete(e.calls, call)
		e.cancel(s)
	}
}

func (e *Engine) hostEvent(port string, given map[string]ir.Value) ([]ir.Value, error) {
	var ports, names []string
	for _, p := range e.code.Ports {
		ports = append(ports, p.Name)
	}
	if !slices.Contains(ports, port) {
		return nil, fmt.Errorf("the class %s of %s has no port %q%s; its ports are %q", e.config.Class, e.config.Program.Name, port, suggest.Hint(port, ports), ports)
	}
	var event []ir.Value
	for _, field := range e.code.Ports[slices.Index(ports, port)].Fields {
		value := given[field.Name]
		if value == nil {
			value = field.Default
		}
		if value == nil {
			return nil, fmt.Errorf("the port %s needs a value for %s, of the type %v", port, field.Name, field.Type)
		}
		if err := field.Type.Admits(ir.TypeOf(value)); err != nil {
			return nil, fmt.Errorf("the value for %s does not fit the port %s: %w", field.Name, port, err)
		}
		event, names = append(event, value), append(names, field.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("the port %s has no field %q%s", port, name, suggest.Hint(name, names))
		}
	}
	if event == nil {
		return []ir.Value{ir.Trigger{}}, nil // a port without fields
	}
	return event, nil
}

func (e *Engine) output(s *scope, output Output) {
	if call := s.hostCall(); call != nil {
		call.Outputs = append(call.Outputs, output)
		return
	}
	e.report(Event{Kind: EventOutput, Text: output.Name, Value: output.Value})
}
