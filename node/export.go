package node

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"bbnode/engine/role"
	"bbnode/ir"
	"bbnode/node/admin"
	"bbnode/node/job"
	"bbnode/store"
)

// JobFormat asks an export for the job's bundle in place of a slot. It tells a member that has only
// a ticket how the model's inputs are scaled, and what its outputs stand for.
const JobFormat = "tar"

// holding is what a node has of its job's results.
type holding struct {
	job   *job.Job
	class string
	// checkpoint is nil before the first round has ended.
	checkpoint *ir.Checkpoint
}

func (s *session) holding() holding {
	return holding{s.job, s.swarm.class, s.recorder.snapshot()}
}

// find gives a slot, by default the class's result, and its state, which is nil before any round.
func (h holding) find(name string) (*job.Slot, ir.Value, error) {
	slot := h.job.Result(h.class, name)
	if slot == nil || slot.Spec.Export == nil {
		what := "model"
		if name != "" {
			what = fmt.Sprintf("slot %q", name)
		}
		return nil, nil, fmt.Errorf("a %s of the program %s has no %s to export", h.class, h.job.Compiled.Name, what)
	}
	var state ir.Value
	if h.checkpoint != nil {
		state = h.checkpoint.Slots[slot.Name]
	}
	// A class that follows another's rounds only borrows the model, and leaves it out of its checkpoints.
	if state == nil && h.job.Compiled.Partition(h.class).Rounds == 0 {
		return nil, nil, fmt.Errorf("a %s gets the model when the job is done; until then, export it on the %s", h.class, h.job.Classes()[0])
	}
	return slot, state, nil
}

func (h holding) export(w io.Writer, name, format string) error {
	if format == JobFormat {
		_, err := w.Write(h.job.Bytes())
		return err
	}
	slot, state, err := h.find(name)
	if err != nil {
		return err
	}
	return slot.Spec.Export(w, state, format)
}

// Export writes a slot as it was at the last round's end, as "onnx" or "safetensors". The empty
// slot stands for the job's result. See also [JobFormat].
func (n *Node) Export(w io.Writer, slot, format string) error {
	s, err := n.running()
	if err != nil {
		return err
	}
	return s.holding().export(w, slot, format)
}

// ModelHash is the SHA-256 of the names and bytes of the tensors that [Node.Export] would write. It
// is empty if the node has no model.
func (n *Node) ModelHash() string {
	s := n.session.Load()
	if s == nil {
		return ""
	}
	slot, state, err := s.holding().find("")
	if err != nil || slot.Spec.Weights == nil {
		return ""
	}
	weights, err := slot.Spec.Weights(state)
	if err != nil {
		return ""
	}
	hash := sha256.New()
	for _, weight := range weights {
		fmt.Fprintf(hash, "%q %v\n", weight.Name, weight.Tensor)
		hash.Write(weight.Tensor.Bytes())
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Stopped reads the state folder of a node that is not running.
type Stopped struct {
	State string
	// Components are those that the job needs besides the stock ones.
	Components []role.Component
	// Warn, if set, is told of each damaged checkpoint that is passed over.
	Warn func(error)
}

func (s Stopped) read(use func(*folder) error) error {
	empty := fmt.Errorf("no node has run in the state folder %s; name the right one with --state", s.State)
	if !store.Used(s.State) {
		return empty
	}
	f, used, err := openFolder(s.State)
	if err != nil {
		return err
	}
	if !used {
		return errors.Join(empty, f.Close())
	}
	return errors.Join(use(f), f.Close())
}

// History gives the saved rounds in order.
func (s Stopped) History() (history []admin.Round, err error) {
	err = s.read(func(f *folder) error {
		history, err = historyOf(f.History())
		return err
	})
	return history, err
}

// Export is [Node.Export] of the last checkpoint on disk.
func (s Stopped) Export(w io.Writer, slot, format string) error {
	return s.read(func(f *folder) error {
		data, err := f.Get(store.Job)
		if err != nil {
			return err
		}
		h := holding{class: f.profile.Config.Class}
		if h.job, err = job.Decode(data, job.Options{Components: s.Components}); err != nil {
			return err
		}
		var skipped []error
		if h.checkpoint, skipped, err = f.Load(); err != nil {
			return err
		}
		if len(skipped) > 0 && s.Warn != nil {
			s.Warn(fmt.Errorf("%w; exporting round %d", errors.Join(skipped...), h.checkpoint.Round))
		}
		return h.export(w, slot, format)
	})
}
