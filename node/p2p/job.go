package p2p

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"bbnode/node/p2p/internal/pb"
	"bbnode/peerselect/admit"
)

const jobProtocol = "/bbnode/job/1"

// Job is a generation of the swarm's job. The daemon saves Data and Seal together; the other
// fields follow from them.
type Job struct {
	// Data is opaque, and must not be changed while the swarm serves it.
	Data []byte
	// Seal is the owner's signature.
	Seal       []byte
	Digest     string
	Generation uint64
}

type jobs struct {
	// current is the job that this node runs and serves.
	current Job
	// newest is the highest generation that the daemon has or was offered; announced is the
	// highest that a member has claimed.
	newest, announced uint64
	updates           chan Job
}

// Updates delivers, fetched and verified, each generation newer than the one that runs. Until the
// daemon runs it, the members that do are out of its view, and it is out of theirs.
func (s *Swarm) Updates() <-chan Job { return s.jobs.updates }

func (s *Swarm) serveJob(stream network.Stream) {
	if err := s.sendJob(newChannel(stream)); err != nil {
		_ = stream.Reset()
	}
}

func (s *Swarm) sendJob(ch channel) error {
	s.mu.Lock()
	job := s.jobs.current
	s.mu.Unlock()
	_ = ch.SetDeadline(time.Now().Add(helloTimeout))
	var request pb.JobRequest
	if err := ch.read(&request, maxHello); err != nil {
		return err
	}
	rest := job.Data
	if bytes.Equal(request.Seal, job.Seal) {
		rest = rest[min(max(0, request.Offset), int64(len(rest))):]
	}
	if err := ch.write(&pb.JobReply{Seal: job.Seal}); err != nil {
		return err
	}
	for chunk := range slices.Chunk(rest, jobChunk) {
		_ = ch.SetDeadline(time.Now().Add(stallTimeout))
		if _, err := ch.Write(chunk); err != nil {
			return err
		}
	}
	return ch.Close()
}

// download is a job in the making. It outlives a source that fails, and goes on from the next.
type download struct {
	signed []byte
	seal   admit.JobSeal
	data   []byte
}

// fetchLoop fetches the job whenever a live member announces a newer one.
func (s *Swarm) fetchLoop() {
	var d download
	for {
		var source *contact
		if s.await(s.ctx, func() bool { source = s.jobSource(); return source != nil }) != nil {
			return
		}
		err := s.fetch(source, &d)
		s.update(func() {
			if err != nil {
				s.warn(KindFetch, "", fmt.Sprintf("fetching the job from %s failed, and will be tried again: %s", source.label(), plain(err.Error(), maxText)))
				return
			}
			s.troubles.clear(KindFetch, "")
			s.offerJob(Job{Data: d.data, Seal: d.signed, Digest: d.seal.Digest, Generation: d.seal.Generation})
			d = download{}
		})
		if err != nil {
			receive(s, time.After(tick))
		}
	}
}

// offerJob replaces an offer that the daemon has not taken yet.
func (s *Swarm) offerJob(job Job) {
	if job.Generation <= s.jobs.newest {
		return
	}
	s.jobs.newest = job.Generation
	select {
	case <-s.jobs.updates:
	default:
	}
	s.jobs.updates <- job
}

// jobSource picks a member that has a newer job: if possible one with a direct link.
func (s *Swarm) jobSource() *contact {
	if s.jobs.announced <= s.jobs.newest || !s.sociable() {
		return nil
	}
	var near, far []*contact
	for c := range s.live() {
		if c.news.program.generation <= s.jobs.newest {
			continue
		}
		if c.direct() != nil {
			near = append(near, c)
		} else {
			far = append(far, c)
		}
	}
	if len(near) == 0 {
		near = far
	}
	if len(near) == 0 {
		return nil
	}
	return near[rand.N(len(near))]
}

func (s *Swarm) fetch(source *contact, d *download) error {
	stream, err := s.Host().NewStream(s.ctx, source.id, jobProtocol)
	if err != nil {
		return err
	}
	defer stream.Reset() //nolint:errcheck // nothing more is wanted of it
	defer context.AfterFunc(s.ctx, func() { _ = stream.Reset() })()
	ch := newChannel(stream)
	_ = ch.SetDeadline(time.Now().Add(stallTimeout))
	var reply pb.JobReply
	if err := errors.Join(ch.write(&pb.JobRequest{Seal: d.signed, Offset: int64(len(d.data))}), ch.read(&reply, maxHello)); err != nil {
		return err
	}
	if d.signed == nil || !bytes.Equal(reply.Seal, d.signed) {
		if err := s.beginDownload(d, reply.Seal); err != nil {
			s.CutOff(source.id, err)
			return err
		}
	}
	soleSource := len(d.data) == 0
	for len(d.data) < cap(d.data) {
		_ = ch.SetDeadline(time.Now().Add(stallTimeout))
		n, err := ch.in.Read(d.data[len(d.data):cap(d.data)])
		d.data = d.data[:len(d.data)+n]
		if err != nil && len(d.data) < cap(d.data) {
			return err
		}
		if s.config.Progress != nil {
			s.config.Progress(int64(len(d.data)), d.seal.Size)
		}
	}
	if err = d.seal.Check(d.data); err != nil {
		d.data = d.data[:0]
		if soleSource {
			s.CutOff(source.id, err)
		}
	}
	return err
}

func (s *Swarm) beginDownload(d *download, signed []byte) error {
	s.mu.Lock()
	swarm, newest := s.standing.swarm, s.jobs.newest
	s.mu.Unlock()
	seal, err := admit.VerifyJobSeal(swarm, signed)
	switch {
	case err != nil:
		return fmt.Errorf("the job's seal: %w", err)
	case seal.Generation <= newest:
		return fmt.Errorf("it announced a newer job, but has generation %d", seal.Generation)
	case seal.Size < 0 || seal.Size > min(maxJob, math.MaxInt):
		return fmt.Errorf("a job of %d bytes is more than this node can hold", seal.Size)
	}
	*d = download{signed, seal, make([]byte, 0, seal.Size)}
	return nil
}
