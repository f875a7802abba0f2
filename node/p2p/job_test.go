package p2p

import (
	"bytes"
	"math/rand/v2"
	"sync"
	"testing"
)

func TestDownloadGoesOnFromAnotherMember(t *testing.T) {
	data := make([]byte, 40<<20) // more than a stream's window, so the source cannot have sent it all
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	founder := open(t, "founder")
	must(t, founder.Found("peer"))
	ticket := founder.publish(string(data)).invite("peer")
	a := open(t, "a")
	job, err := a.Join(a.context(), ticket)
	must(t, err)

	begun, replaced := make(chan struct{}), make(chan struct{})
	var reached int64
	joiner := open(t, "joiner", through(a), func(c *Config) {
		c.Progress = func(done, _ int64) {
			if reached == 0 {
				close(begun)
				<-replaced
			}
			if done < reached {
				t.Errorf("the download fell back from %d to %d", reached, done)
			}
			reached = done
		}
	})
	var joining sync.WaitGroup
	joining.Go(func() { joiner.join(ticket) })
	<-begun
	founder.kill()
	a.run(job)
	close(replaced)
	joining.Wait()
	if !bytes.Equal(joiner.job.Data, data) {
		t.Error("the job arrived damaged")
	}
}

func TestAlteredJobIsNotAccepted(t *testing.T) {
	founder := found(t, "peer")
	ticket := founder.invite("peer")
	altered := founder.job
	altered.Data = []byte("THE JOB")
	founder.run(altered)
	joiner := open(t, "joiner")
	var joining sync.WaitGroup
	joining.Go(func() {
		if job, err := joiner.Join(joiner.context(), ticket); err == nil {
			t.Errorf("got %q", job.Data)
		}
	})
	joiner.warns(KindFetch, "not the job that the owner signed")
	must(t, joiner.Close())
	joining.Wait()
}
