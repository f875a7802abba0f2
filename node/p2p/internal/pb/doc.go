// Package pb holds the messages that members exchange about the swarm, and the state that one saves.
package pb

//go:generate protoc -I../../../.. --go_out=../../../.. --go_opt=paths=source_relative node/p2p/internal/pb/swarm.proto
