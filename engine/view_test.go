package engine

import (
	"fmt"
	"testing"
	"time"

	"bbnode/engine/role"
	"bbnode/ir"
)

func TestPeersThatLeftWithARequestAreForgottenInTheEnd(t *testing.T) {
	e := &Engine{peers: map[ir.PeerID]*peer{}}
	var now time.Duration
	for i := range 10 {
		id := ir.PeerID(fmt.Sprint("visitor", i))
		e.SetView(now, []role.Member{{ID: id, Incarnation: 1}})
		e.Deliver(now, id, &ir.Message{Kind: ir.MessageCancel, Incarnation: 1, Request: ir.RequestID{Incarnation: 1, Sequence: 1}})
		e.SetView(now, nil)
		if e.peers[id] == nil {
			t.Fatalf("%s is forgotten while its request may still come", id)
		}
		now += cancelMemory
		e.Tick(now)
	}
	if len(e.peers) != 1 {
		t.Errorf("%d peers are remembered, want only the last", len(e.peers))
	}
}
