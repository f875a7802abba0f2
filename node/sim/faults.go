package sim

import "time"

// Torment runs the swarm for a while under loss, delay, duplication, splits, crashes and restarts.
// Then the faults stop: the network is whole and reliable again, and every node is up.
func (s *Swarm) Torment(period time.Duration) error {
	calm := s.Network
	s.Network = Network{Delay: s.upTo(500 * time.Millisecond), Loss: 0.2 * s.random.Float64(), Duplication: 0.2 * s.random.Float64()}
	pace := period / time.Duration(2+s.random.IntN(30))
	for end := s.now + period; s.now < end; {
		if err := s.RunFor(s.upTo(2 * pace)); err != nil {
			return err
		}
		switch n := s.nodes[s.random.IntN(len(s.nodes))]; s.random.IntN(6) {
		case 0:
			n.Crash()
		case 1, 2:
			n.Restart()
		case 3:
			s.Split(n)
		default:
			s.Heal()
		}
	}

	s.Network = calm
	s.Heal()
	for _, n := range s.nodes {
		if !n.Up() {
			n.Restart()
		}
	}
	return s.broken
}
