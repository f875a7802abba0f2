// Package storepb holds the messages of a state folder's format.
package storepb

//go:generate protoc -I../../.. --go_out=../../.. --go_opt=paths=source_relative store/internal/storepb/store.proto
