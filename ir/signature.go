package ir

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Role is a contract that components fulfil.
type Role string

// The roles.
const (
	RoleModel        Role = "model"
	RoleAggregator   Role = "aggregator"
	RoleDataSource   Role = "data_source"
	RoleCodec        Role = "codec"
	RoleIndex        Role = "index"
	RolePeerSelector Role = "peer_selector"
	RoleProtocol     Role = "protocol"
)

// Domain is that of the role's ops.
func (r Role) Domain() string { return DomainRole + string(r) }

// Signature is what a program asks of a job, and what it declares about itself.
type Signature struct {
	Name       string      `json:"name"`
	Parameters []Parameter `json:"parameters"`
	// Slots are ordered so that each follows those that it needs.
	Slots []Slot `json:"slots"`
}

// Slot is a placeholder for a component. The job's table of that name binds it.
type Slot struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Use is the component for a job that names none; if empty, the role's default.
	Use string `json:"use,omitempty"`
	// Class is the class that a peer selector chooses from; if empty, the node's own.
	Class string `json:"class,omitempty"`
	// Needs names the slots that this one depends on, by purpose. A data source needs the models
	// that take its "input" and its "target"; an index needs its "data".
	Needs map[string]string `json:"needs,omitempty"`
	// Result marks what the job is run for. Export writes the first result that a class has.
	Result bool `json:"result,omitempty"`
	// Contributors, for an aggregator, names the parameter that gives the fewest contributions
	// that an Aggregate can have.
	Contributors string `json:"contributors,omitempty"`
}

// SignatureOf reads the signature that the DSL recorded in a program.
func SignatureOf(program *Model) (Signature, error) {
	var s Signature
	text, ok := program.Meta[MetaSignature]
	if !ok || len(program.Functions) == 0 {
		return s, errors.New("the file is ONNX, but not a program recorded with ir/dsl; a network belongs under [model] as its file")
	}
	if len(text) > maxSignatureBytes {
		return s, fmt.Errorf("the program's signature is longer than %d bytes", maxSignatureBytes)
	}
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, fmt.Errorf("the program's signature is damaged: %w", err)
	}
	if len(s.Slots) > maxDeclared || len(s.Parameters) > maxDeclared {
		return s, fmt.Errorf("the program has %d slots and %d parameters; the limit is %d of each", len(s.Slots), len(s.Parameters), maxDeclared)
	}
	return s, nil
}

// Slot is the slot of that name, or nil.
func (s Signature) Slot(name string) *Slot {
	if i := slices.IndexFunc(s.Slots, func(slot Slot) bool { return slot.Name == name }); i >= 0 {
		return &s.Slots[i]
	}
	return nil
}
