package node

import (
	"encoding/json"
	"errors"
	"fmt"

	"bbnode/ir"
	"bbnode/ir/tensor"
	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/p2p"
	"bbnode/store"
)

const sealRecord store.Record = "job-seal"

// profile is the store's settings record: how the node was started, and what it has agreed to.
type profile struct {
	Config config.Config `json:"config"`
	// Swarm is the id of the swarm that the node joined; a founder has none.
	Swarm string `json:"swarm,omitempty"`
	// FoundedWith is the digest of a founder's first job, which its command line may still name.
	FoundedWith string `json:"founded_with,omitempty"`
	// Consent lists the data that the node's user has agreed to send.
	Consent []string `json:"consent,omitempty"`
	// Bound is where the node last listened, with the ports that the system chose.
	Bound []string `json:"bound,omitempty"`
}

// folder is a node's open state folder.
type folder struct {
	*store.Store
	// profile belongs to the goroutine of Node.Run.
	profile profile
}

// openFolder opens a state folder, and reads its profile if a node has entered a swarm from it.
func openFolder(dir string) (f *folder, used bool, err error) {
	s, err := store.Open(dir)
	if errors.Is(err, store.ErrInUse) {
		return nil, false, fmt.Errorf("the state folder %s is in use: %w; stop that daemon with `bbnode stop`, or give this node its own --state", dir, store.ErrInUse)
	}
	if err != nil {
		return nil, false, err
	}
	f = &folder{Store: s}
	record, err := s.Get(store.Settings)
	if err == nil && record != nil {
		err = json.Unmarshal(record, &f.profile)
	}
	if err != nil {
		return nil, false, errors.Join(fmt.Errorf("reading the settings in %s: %w", dir, err), s.Close())
	}
	return f, record != nil, nil
}

// put writes the profile and the other records at one stroke.
func (f *folder) put(records map[store.Record][]byte) (err error) {
	if records[store.Settings], err = json.Marshal(f.profile); err != nil {
		return err
	}
	return f.Put(records)
}

func jobRecords(signed p2p.Job) map[store.Record][]byte {
	return map[store.Record][]byte{store.Job: signed.Data, sealRecord: signed.Seal}
}

// get reads records into the places that are given for them.
func (f *folder) get(records map[store.Record]*[]byte) (err error) {
	for name, into := range records {
		if *into, err = f.Get(name); err != nil {
			return err
		}
	}
	return nil
}

// A checkpoint on disk carries the generation of the job that cut it, since "done" holds only for
// that one.

func stamp(engineState ir.Value, generation uint64) ir.Value {
	return ir.Bundle{tensor.Scalar(generation), engineState}
}

func unstamp(stamped ir.Value) (engineState ir.Value, generation uint64, err error) {
	if parts, ok := stamped.(ir.Bundle); ok && len(parts) == 2 {
		if t, ok := parts[0].(*tensor.Tensor); ok && t.Len() == 1 {
			return parts[1], tensor.As[uint64](t)[0], nil
		}
	}
	return nil, 0, fmt.Errorf("the checkpoint names no generation of the job: %w", store.ErrDamaged)
}

func historyOf(rounds []store.Round, err error) ([]admin.Round, error) {
	history := make([]admin.Round, len(rounds))
	for i, round := range rounds {
		history[i] = admin.Round{Round: round.Round, Ended: round.Ended, Seconds: round.Seconds, Metrics: finite(round.Metrics)}
	}
	return history, err
}
