package ir

// Handler is the ops that descend from one event.
type Handler struct {
	Graph *Graph
}
