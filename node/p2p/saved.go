package p2p

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
)

// State is what Config.Save would be given now; nil before the node is admitted.
func (s *Swarm) State() []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standing.admission == nil {
		return nil
	}
	saved := &pb.Saved{Admission: s.standing.admission.Bytes()}
	if s.standing.owner != nil {
		saved.OwnerSeed = s.standing.owner.Seed()
	}
	for _, r := range s.standing.revocations.All() {
		saved.Revocations = append(saved.Revocations, r.Bytes())
	}
	for _, m := range s.table.All() {
		saved.Members = append(saved.Members, m.Info.news.entry(true))
	}
	for _, c := range s.contacts {
		saved.Bootstrap = append(saved.Bootstrap, withPeer(c.bootstrap, c.id)...)
	}
	slices.Sort(saved.Bootstrap)
	state, _ := proto.Marshal(saved) // fails only for text that is not UTF-8, and addresses are plain
	return state
}

// write calls Config.Save.
func (s *Swarm) write() error {
	if s.config.Save == nil {
		return nil
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	if err := s.config.Save(s.State()); err != nil {
		return fmt.Errorf("saving the list of members: %w", err)
	}
	return nil
}

// save writes the state, unless the daemon has not accepted the job yet.
func (s *Swarm) save() error {
	s.mu.Lock()
	running := s.running()
	s.mu.Unlock()
	if !running {
		return nil
	}
	return s.write()
}

func (s *Swarm) saveLoop() {
	for {
		if _, ok := receive(s, s.saveDue); !ok {
			return
		}
		err := s.save()
		s.update(func() {
			if err == nil {
				s.troubles.clear(KindSave, "")
				return
			}
			s.warn(KindSave, "", err.Error())
			s.saveDue.raise()
		})
		select {
		case <-time.After(saveInterval):
		case <-s.saveNow: // a node that crashed with a revocation unsaved would let the revoked peer in
		case <-s.ctx.Done():
		}
	}
}

// Resume takes up what Config.Save was last given, and the saved job's Data and Seal.
func (s *Swarm) Resume(state, data, seal []byte) (Job, error) {
	if err := s.restore(state); err != nil {
		return Job{}, fmt.Errorf("the saved membership is damaged: %w", err)
	}
	s.mu.Lock()
	swarm, revoked := s.standing.swarm, s.standing.err
	s.mu.Unlock()
	if revoked != nil {
		return Job{}, revoked
	}
	sealed, err := admit.VerifyJobSeal(swarm, seal)
	if err == nil {
		err = sealed.Check(data)
	}
	if err != nil {
		return Job{}, fmt.Errorf("the saved job is damaged: %w", err)
	}
	s.update(func() { s.jobs.newest = sealed.Generation })
	return Job{Data: data, Seal: seal, Digest: sealed.Digest, Generation: sealed.Generation}, nil
}

func (s *Swarm) restore(state []byte) error {
	var saved pb.Saved
	if err := proto.Unmarshal(state, &saved); err != nil {
		return err
	}
	restored, err := s.savedStanding(&saved)
	if err != nil {
		return err
	}
	bootstrap, err := parseBootstrap(saved.Bootstrap)
	if err != nil {
		return err
	}
	if err := s.enter(restored, func() { s.addBootstrap(bootstrap) }); err != nil {
		return err
	}
	entries, err := s.verifyEntries(saved.Members)
	s.update(func() {
		for _, e := range entries {
			// What was saved proves no life, and must not hide the same words from a live source.
			version := e.version
			version.Counter = 0
			s.observe(e, version)
		}
	})
	return err
}

func (s *Swarm) savedStanding(saved *pb.Saved) (restored standing, err error) {
	if restored.admission, err = admit.VerifyAdmission(saved.Admission); err != nil {
		return standing{}, err
	}
	if restored.admission.Peer != s.key.ID() {
		return standing{}, fmt.Errorf("it is that of %s, not of this node", restored.admission.Peer)
	}
	restored.swarm = restored.admission.Swarm
	if saved.OwnerSeed != nil {
		if restored.owner, err = admit.NewKey(saved.OwnerSeed); err != nil {
			return standing{}, err
		}
	}
	for _, signed := range saved.Revocations {
		if _, err := restored.revocations.Add(restored.swarm, signed); err != nil {
			return standing{}, err
		}
	}
	if restored.revocations.Against(restored.admission) != nil {
		restored.err = errRevoked
	}
	return restored, nil
}
