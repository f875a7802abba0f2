package p2p

import "testing"

// BenchmarkAnnouncement has two nodes pace each other by their rounds, as gossip does. One
// iteration is two announcements, one after the other.
func BenchmarkAnnouncement(b *testing.B) {
	founder := found(b, "peer")
	other := open(b, "other").join(founder.invite("peer"))
	converge(founder, other)
	var round int64
	tell := func(from, to *node) {
		from.SetProgress(round, "running")
		for to.View()[0].Round != round {
			<-to.Changed()
		}
	}
	for b.Loop() {
		round++
		tell(founder, other)
		tell(other, founder)
	}
}
