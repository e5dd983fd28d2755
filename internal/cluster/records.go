package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// How a record is stored: the labels of its object, and the key in its ConfigMap.
const (
	RecordKindKey    = "oc-mco/record"
	RecordVersionKey = "oc-mco/format-version"
	RecordDataKey    = "record.json"
)

// RecordIn is the record that a ConfigMap holds.
func RecordIn(stored *corev1.ConfigMap) mco.Record {
	return mco.Record{Name: stored.Name, Kind: stored.Labels[RecordKindKey], Version: stored.Labels[RecordVersionKey], JSON: stored.Data[RecordDataKey]}
}

// Records reads the plugin's own records alone. A Snapshot holds them too.
func (c *Cluster) Records(ctx context.Context) ([]mco.Record, error) {
	all, err := List[corev1.ConfigMap](ctx, c, ConfigMaps, OwnNamespace)
	var records []mco.Record
	for _, stored := range all {
		if record := RecordIn(stored); record.Kind != "" {
			records = append(records, record)
		}
	}
	return records, err
}
