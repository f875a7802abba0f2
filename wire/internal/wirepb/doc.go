// Package wirepb holds the messages of an envelope's header.
package wirepb

//go:generate protoc -I../../.. --go_out=../../.. --go_opt=paths=source_relative wire/internal/wirepb/wire.proto
