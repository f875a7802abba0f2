package node

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"bbnode/node/admin"
)

// tasks are the long pieces of work that are under way before a session begins.
type tasks struct {
	mu     sync.Mutex
	byName map[string]admin.Task
}

func (t *tasks) report(name string, done, total int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		t.byName = map[string]admin.Task{}
	}
	if t.byName[name] = (admin.Task{Name: name, Done: done, Total: total}); total > 0 && done >= total {
		delete(t.byName, name)
	}
}

func (t *tasks) clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.byName)
}

func (t *tasks) list() []admin.Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.byName), func(a, b admin.Task) int { return cmp.Compare(a.Name, b.Name) })
}
