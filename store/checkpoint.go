package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"bbnode/ir"
	"bbnode/ir/pack"
	"bbnode/store/internal/storepb"
)

// Save makes c the newest checkpoint and adds rounds to the history, at the cost of three syncs.
// Large tensors that c shares with the checkpoint last saved or loaded are not written again.
func (s *Store) Save(c *ir.Checkpoint, rounds []Round) error {
	s.blobs.Lock()
	defer s.blobs.Unlock()
	if err := s.save(c, rounds); err != nil {
		return fmt.Errorf("cannot save round %d in %s: %w", c.Round, s.dir, err)
	}
	return nil
}

func (s *Store) save(c *ir.Checkpoint, rounds []Round) error {
	older, err := s.manifests()
	if err != nil {
		return err
	}
	contents := &storepb.Contents{Done: c.Done, Metrics: c.Metrics, Slots: slices.Sorted(maps.Keys(c.Slots))}
	states := ir.Bundle{c.Engine}
	for _, slot := range contents.Slots {
		states = append(states, c.Slots[slot])
	}
	layout, segments, err := pack.Split(states)
	if err != nil {
		return err
	}
	b := newBlob()
	extents, written := s.written.place(segments, b)
	contents.Layout, contents.Extents = layout, extents
	encoded, err := proto.Marshal(contents)
	if err != nil {
		return err
	}
	manifest := &storepb.Manifest{Round: c.Round, Contents: b.add(encoded)}
	manifest.Blobs = blobsOf(append(extents, manifest.Contents))
	written.sizes[b.id] = b.size

	kept, err := messageEntry(manifestsKey, &storepb.Manifests{Manifests: s.keep(manifest, older)})
	if err != nil {
		return err
	}
	entries, err := s.stageRounds(rounds)
	if err == nil {
		err = s.commitBlob(b, append(entries, kept)...)
	}
	if err != nil {
		written = placement{} // which checkpoint is the newest is now uncertain
	}
	s.written = written
	return err
}

// keep chooses the checkpoints to keep: the newest and the one before. Those of one round mostly
// share their tensors, and would be damaged together, so the last of another round stays as well.
func (s *Store) keep(newest *storepb.Manifest, older []*storepb.Manifest) []*storepb.Manifest {
	kept := []*storepb.Manifest{newest}
	for _, m := range older {
		switch {
		case s.damaged[m.Contents.GetBlob()]:
		case m.Round != newest.Round:
			return append(kept, m)
		case len(kept) == 1:
			kept = append(kept, m)
		}
	}
	return kept
}

// Load gives the newest checkpoint that can be read whole, or nil if none was ever saved. Skipped
// says what is wrong with each newer one. If no checkpoint can be read, that is an error.
func (s *Store) Load() (c *ir.Checkpoint, skipped []error, err error) {
	s.blobs.Lock()
	defer s.blobs.Unlock()
	manifests, err := s.manifests()
	if err != nil {
		return nil, nil, fmt.Errorf("cannot list the checkpoints of %s: %w", s.dir, err)
	}
	for _, manifest := range manifests {
		c, err := s.load(manifest)
		s.damaged[manifest.Contents.GetBlob()] = err != nil
		if err == nil {
			return c, skipped, nil
		}
		skipped = append(skipped, fmt.Errorf("cannot read the checkpoint of round %d: %w", manifest.Round, err))
	}
	return nil, nil, errors.Join(skipped...)
}

func (s *Store) load(manifest *storepb.Manifest) (*ir.Checkpoint, error) {
	encoded, err := s.readExtent(manifest.Contents)
	if err != nil {
		return nil, err
	}
	var contents storepb.Contents
	if err := unmarshal(encoded, &contents); err != nil {
		return nil, err
	}
	r := extentReader{store: s, extents: contents.Extents}
	defer r.close()
	value, err := contents.Layout.Read(&r)
	if err != nil {
		return nil, err
	}
	states, _ := value.(ir.Bundle)
	if len(states) != 1+len(contents.Slots) || len(r.extents) > 0 {
		return nil, fmt.Errorf("%w: its parts do not fit together", ErrDamaged)
	}
	_, segments, err := pack.Split(states)
	if err != nil {
		return nil, err
	}
	s.written = placementOf(segments, contents.Extents, s.blobSizes())

	c := &ir.Checkpoint{
		Round: manifest.Round, Done: contents.Done, Metrics: contents.Metrics,
		Slots: map[string]ir.Value{}, Engine: states[0],
	}
	for i, slot := range contents.Slots {
		c.Slots[slot] = states[1+i]
	}
	return c, nil
}

func (s *Store) manifests() ([]*storepb.Manifest, error) {
	var list storepb.Manifests
	_, err := s.getMessage(manifestsKey, &list)
	return list.Manifests, err
}
