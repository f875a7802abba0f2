package engine

import "slices"

// queue gives executions their slots: all at once, and in the order of arrival. One that waits
// claims its slots against those behind it, so none starves, and none holds a slot while it waits.
type queue struct {
	// urgent executions go first: the bootstrap, the start, and the cut of a checkpoint, which must
	// see the slots as the execution that asked for it left them.
	urgent, waiting, running []*Execution
	// open is set once the bootstrap has run.
	open bool
	busy uint64
}

func (q *queue) dispatch(launch func(*Execution)) {
	claimed := q.busy
	take := func(x *Execution) bool {
		free := claimed&x.locks == 0
		if claimed |= x.locks; free {
			q.busy |= x.locks
			q.running = append(q.running, x)
			launch(x)
		}
		return free
	}
	if q.urgent = slices.DeleteFunc(q.urgent, take); q.open {
		q.waiting = slices.DeleteFunc(q.waiting, take)
	}
}

func (q *queue) finish(x *Execution) {
	q.busy &^= x.locks
	q.running = remove(q.running, x)
}

func remove[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
