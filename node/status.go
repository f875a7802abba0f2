package node

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"bbnode/node/admin"
	"bbnode/node/config"
	"bbnode/node/p2p"
)

// Status says what the node is doing. It leaves out the model's hash; see [Node.ModelHash].
func (n *Node) Status() admin.Status {
	status := admin.Status{
		State: admin.Joining, Addresses: []string{}, Warnings: []string{}, Metrics: map[string]float64{},
		Tasks: n.tasks.list(), PeakRSSBytes: peakMemory(),
	}
	if swarm := n.place.Load(); swarm != nil {
		status.PeerID, status.Name, status.Class = swarm.ID(), swarm.name, swarm.class
		status.Addresses, status.Members = append(status.Addresses, swarm.Addresses()...), swarm.Members()
		status.WaitingFor = "waiting for a member of the swarm to admit this node and send the job"
		for _, warning := range swarm.Warnings() {
			status.Warnings = append(status.Warnings, warning.Text)
		}
	}
	if len(status.Tasks) > 0 {
		status.WaitingFor = status.Tasks[0].Name
	}
	if s := n.session.Load(); s != nil {
		s.describe(&status)
	}
	return status
}

func (s *session) describe(status *admin.Status) {
	status.Program, status.JobDigest, status.Generation = s.job.Compiled.Name, s.job.Digest.String(), s.generation
	for _, partition := range s.job.Compiled.Partitions {
		status.Rounds = max(status.Rounds, partition.Rounds)
	}
	// Read before the phase, so that a round is never reported as saved before it is as finished;
	// and again after it for a node that is done, which has saved everything.
	savedRound, saveErr := s.recorder.saving()
	phase := s.current()
	if phase.state == admin.Done {
		savedRound, saveErr = s.recorder.saving()
	}
	status.State, status.Round, status.SavedRound, status.WaitingFor = phase.state, phase.round, savedRound, ""
	if saveErr != nil {
		status.Warnings = append(status.Warnings, saveWarning(saveErr))
	}
	if s.driver != nil {
		engine := s.driver.status()
		status.WaitingFor, status.Metrics, status.Wire = engine.WaitingFor, finite(engine.Metrics), s.wire.Stats()
		status.Tasks = append(status.Tasks, s.transfers()...)
		if !s.begun.Load() && s.laggards() > 0 {
			status.WaitingFor = fmt.Sprintf("waiting for %d of the members to take up the updated job", s.laggards())
		}
	}
	median, current := s.recorder.pace()
	status.RoundSeconds = median
	if phase.state == admin.Running {
		status.SecondsLeft = secondsLeft(status.Rounds-status.Round, median, current)
	}
	if phase.err != nil {
		status.Error, status.WaitingFor = phase.err.Error(), ""
	}
}

// secondsLeft estimates the time of so many rounds, of which the first has run for current seconds.
// It is 0 once that one is overdue: nothing says how long a node that is stuck will stay so.
func secondsLeft(rounds int64, median, current float64) float64 {
	const slack = 3 // seconds, since quick rounds vary by more than their median
	if rounds <= 0 || current > 2*median+slack {
		return 0
	}
	return float64(rounds)*median - min(current, median)
}

func (s *session) transfers() []admin.Task {
	transfers := s.wire.Transfers()
	if len(transfers) == 0 {
		return nil
	}
	names, list := admin.NamesOf("", "", s.swarm.Peers()), make([]admin.Task, len(transfers))
	for i, transfer := range transfers {
		verb := "receiving from "
		if transfer.Sending {
			verb = "sending to "
		}
		list[i] = admin.Task{Name: verb + names.Of(transfer.Peer), Done: transfer.Done, Total: transfer.Total}
	}
	return list
}

// finite leaves out the metrics that could not be computed.
func finite(metrics map[string]float64) map[string]float64 {
	kept := map[string]float64{}
	for name, value := range metrics {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			kept[name] = value
		}
	}
	return kept
}

// Await returns once the node is in that state, or has failed. A node that is done has been running.
func (n *Node) Await(ctx context.Context, state string) error {
	if err := admin.CheckState(state); err != nil {
		return &config.UsageError{Err: err}
	}
	for stopped := false; ; {
		changed, now := n.changed.next(), admin.Joining
		if s := n.session.Load(); s != nil {
			now = s.state()
		}
		if now == state || now == admin.Failed || now == admin.Done && state == admin.Running {
			return nil
		}
		if stopped {
			return cmp.Or(n.outcome, fmt.Errorf("the node stopped before it was %s", state))
		}
		select {
		case <-changed:
		case <-n.released:
			stopped = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Peers describes every other known member, ordered by name.
func (n *Node) Peers() []p2p.Peer {
	if swarm := n.place.Load(); swarm != nil {
		return swarm.Peers()
	}
	return nil
}

// History gives the finished rounds in order.
func (n *Node) History() ([]admin.Round, error) {
	s := n.session.Load()
	if s == nil {
		return nil, nil
	}
	return historyOf(s.recorder.History())
}
