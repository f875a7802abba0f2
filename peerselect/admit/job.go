package admit

import (
	"bytes"
	"crypto/sha256"
	"errors"

	"github.com/libp2p/go-libp2p/core/peer"

	"bbnode/peerselect/admit/internal/pb"
)

// JobSeal is the owner's word on one generation of the job. It is verified before the job is
// fetched, so a member cannot make another allocate more than the owner allowed.
type JobSeal struct {
	Generation uint64
	Digest     string
	Size       int64
	sum        []byte
}

// SealJob signs data, whose digest is given, as a generation of the job.
func SealJob(owner *Key, generation uint64, digest string, data []byte) ([]byte, error) {
	sum := sha256.Sum256(data)
	return owner.Sign(&pb.JobSeal{Generation: generation, Digest: digest, Size: int64(len(data)), Sha256: sum[:]})
}

// VerifyJobSeal reads what [SealJob] made.
func VerifyJobSeal(swarm peer.ID, signed []byte) (JobSeal, error) {
	var m pb.JobSeal
	if err := verifyOwner(swarm, signed, &m); err != nil {
		return JobSeal{}, err
	}
	return JobSeal{m.Generation, m.Digest, m.Size, m.Sha256}, nil
}

// Check reports whether data is the job that was sealed.
func (s JobSeal) Check(data []byte) error {
	if sum := sha256.Sum256(data); !bytes.Equal(sum[:], s.sum) {
		return errors.New("it is not the job that the owner signed")
	}
	return nil
}
