// Package state holds the schemas of the records that the plugin keeps in the cluster.
package state

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// FinishedKind names the records that only say that a job is done.
const FinishedKind = "finished"

// Kind is one kind of record, whose schema is T. Each has its own format version,
// so a change to one leaves the others readable.
type Kind[T any] struct {
	Name string
	// Version is what is written. Every earlier one is read too, and Upgrade, if set, then migrates the value.
	Version int
	Upgrade func(value *T, version int)
}

// RecordName is the name of the record about a subject, such as a node.
func (k Kind[T]) RecordName(subject string) string {
	name := k.Name + "-" + subject
	if len(name) <= 253 {
		return name
	}
	return name[:200] + ondisk.Checksum([]byte(name))[:16]
}

// CheckVersion refuses a format that this release does not know, so that it is never overwritten.
func (k Kind[T]) CheckVersion(name, version string) error {
	if number, _ := strconv.Atoi(version); number < 1 || number > k.Version {
		return fmt.Errorf("the record %s in namespace oc-mco is in format %q, and this release reads %d; use the release that wrote it",
			name, version, k.Version)
	}
	return nil
}

// Decode opens a record of this kind.
func (k Kind[T]) Decode(record mco.Record) (*T, error) {
	if err := k.CheckVersion(record.Name, record.Version); err != nil {
		return nil, err
	}
	value := new(T)
	if err := json.Unmarshal([]byte(record.JSON), value); err != nil {
		return nil, fmt.Errorf("configmap oc-mco/%s is damaged; delete it to start again: %w", record.Name, err)
	}
	if version, _ := strconv.Atoi(record.Version); version < k.Version && k.Upgrade != nil {
		k.Upgrade(value, version)
	}
	return value, nil
}

// All opens every record of this kind. It fails if the Snapshot's records could not be read.
func (k Kind[T]) All(s *mco.Snapshot) ([]T, error) {
	var values []T
	for _, record := range s.Records {
		if record.Kind != k.Name {
			continue
		}
		value, err := k.Decode(record)
		if err != nil {
			return nil, err
		}
		values = append(values, *value)
	}
	return values, s.RecordsUnread
}

// Find opens the record about a subject, or returns nil. It fails if the Snapshot's records could not be read.
func (k Kind[T]) Find(s *mco.Snapshot, subject string) (*T, error) {
	for _, record := range s.Records {
		if record.Name == k.RecordName(subject) {
			return k.Decode(record)
		}
	}
	return nil, s.RecordsUnread
}

// Encode is the record about a subject, as it is stored.
func (k Kind[T]) Encode(subject string, value T) (mco.Record, error) {
	data, err := json.Marshal(value)
	return mco.Record{Name: k.RecordName(subject), Kind: k.Name, Version: strconv.Itoa(k.Version), JSON: string(data)}, err
}
