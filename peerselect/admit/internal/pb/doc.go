// Package pb holds the encoded forms of tickets and of the records that a swarm's members sign.
package pb

//go:generate protoc -I../../../.. --go_out=../../../.. --go_opt=paths=source_relative peerselect/admit/internal/pb/admit.proto
