//go:build realdata

package realdata

import (
	"testing"

	"bbnode/node/admin"
	"bbnode/node/nodetest"
)

const (
	codecNodes  = 4
	codecRounds = 10
)

// traffic is bytes in one steady round. Down is what a server sends, and up what the holders of data send.
type traffic struct{ up, down float64 }

// steadyTraffic runs a job, and one round of it, so that the difference leaves out how runs start and end.
func steadyTraffic(h *nodetest.Host, j job) (whole swarm, steady traffic) {
	whole = local(h, j, codecNodes)
	for i, short := range local(h, j.with("params.rounds", 1), codecNodes) {
		sent := (float64(whole[i].Wire.BytesSent) - float64(short.Wire.BytesSent)) / (codecRounds - 1)
		if short.Class == "server" {
			steady.down += sent
		} else {
			steady.up += sent
		}
	}
	return whole, steady
}

// interrupted runs a job in which first the founder, and then another node, is killed and started again.
func interrupted(h *nodetest.Host, j job) swarm {
	nodes := daemons(h, j, codecNodes, fashionFlags(h.T)...)
	for i, n := range nodes[:2] {
		round := int64(3 + 2*i)
		status := n.Until("some rounds", func(s admin.Status) bool { return s.Round >= round })
		if n.Kill(); status.Round >= codecRounds {
			h.T.Fatalf("%s had finished its training before it was killed", n.Name)
		}
		n.Resume()
	}
	return finish(nodes)
}

func TestCodecsSaveBytesAndKeepAccuracy(t *testing.T) {
	codecs := []struct {
		name string
		// saving is the least factor of bytes saved, and loss the most points of accuracy lost.
		saving traffic
		loss   float64
	}{{"int8", traffic{3.8, 3.8}, 0.5}, {"topk", traffic{20, 0.99}, 1.5}}
	for _, program := range []string{"fedavg", "gossip"} {
		t.Run(program, func(t *testing.T) {
			j := mlp(program, codecRounds)
			s, plain := steadyTraffic(newHost(t), j)
			reference := s.wantAccuracy(t, "none", 85)
			for _, c := range codecs {
				t.Run(c.name, func(t *testing.T) {
					j := j.with("codec.use", c.name)
					s, coded := steadyTraffic(newHost(t), j)
					wantSaving(t, "holders of data", plain.up, coded.up, c.saving.up)
					if program == "fedavg" {
						wantSaving(t, "the server", plain.down, coded.down, c.saving.down)
					}
					s.wantAccuracy(t, c.name, reference-c.loss)
					interrupted(newHost(t), j).wantAccuracy(t, c.name+" across restarts", reference-c.loss)
				})
			}
		})
	}
}

func wantSaving(t *testing.T, who string, plain, coded, least float64) {
	t.Helper()
	t.Logf("bytes from %s in a round: %.0f in place of %.0f, %.2f times fewer", who, coded, plain, plain/coded)
	if coded <= 0 || plain/coded < least {
		t.Errorf("want %v times fewer", least)
	}
}
