package store

import (
	"fmt"
	"maps"
	"slices"

	"bbnode/store/internal/storepb"
)

// Record names a string of bytes of any size. Their meaning is the caller's.
type Record string

// The records that a node keeps.
const (
	Identity  Record = "identity"  // the node's private key
	Admission Record = "admission" // its place in the swarm: its proof, the revocations, whom to dial, a founder's owner key
	Job       Record = "job"       // the signed job, with its files
	Settings  Record = "settings"  // what the node was started with
)

// Get gives a record, or nil if there is none.
func (s *Store) Get(name Record) ([]byte, error) {
	data, err := s.getRecord(recordPrefix + string(name))
	if err != nil {
		return nil, fmt.Errorf("cannot read the %s record of %s: %w", name, s.dir, err)
	}
	return data, nil
}

func (s *Store) getRecord(key string) ([]byte, error) {
	var record storepb.Record
	found, err := s.getMessage(key, &record)
	if record.Extent != nil {
		s.blobs.Lock()
		defer s.blobs.Unlock()
		found, err = s.getMessage(key, &record) // its blob may have been replaced meanwhile
	}
	switch {
	case !found || err != nil:
		return nil, err
	case record.Extent != nil:
		return s.readExtent(record.Extent)
	}
	return append([]byte{}, record.Data...), nil
}

// Put writes all the records or none, durably. A nil value deletes its record.
func (s *Store) Put(records map[Record][]byte) error {
	if err := s.putRecords(records); err != nil {
		return fmt.Errorf("cannot write to the state folder %s: %w", s.dir, err)
	}
	return nil
}

func (s *Store) putRecords(records map[Record][]byte) (err error) {
	b, room := newBlob(), maxInline
	entries := make([]entry, 0, len(records))
	// The smallest go inline first, so that none of them keeps a large blob alive.
	bySize := func(a, b Record) int { return len(records[a]) - len(records[b]) }
	for _, name := range slices.SortedFunc(maps.Keys(records), bySize) {
		data := records[name]
		e := entry{key: recordPrefix + string(name)}
		if len(data) > room {
			e, err = messageEntry(e.key, &storepb.Record{Extent: b.add(data)})
		} else if data != nil {
			e, err = messageEntry(e.key, &storepb.Record{Data: data})
			room -= len(data)
		}
		if err != nil {
			return err
		}
		entries = append(entries, e)
	}
	if b.size == 0 {
		return s.commit(entries...)
	}
	s.blobs.Lock()
	defer s.blobs.Unlock()
	return s.commitBlob(b, entries...)
}
