package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var errRecordsNotAsked = errors.New("this view of the cluster does not hold the records")

// Snapshot reads nodes, pools, the names of configs and our own records.
func (c *Cluster) Snapshot(ctx context.Context) (*mco.Snapshot, error) {
	return c.snapshot(ctx, nil, Pools, Configs, Nodes, ConfigMaps)
}

// PartialSnapshot reads some of Pools, Configs, Nodes and ConfigMaps (our records), and notes in gaps
// those that the user may not read or the offline files lack.
func (c *Cluster) PartialSnapshot(ctx context.Context, gaps *Gaps, kinds ...Kind) (*mco.Snapshot, error) {
	return c.snapshot(ctx, gaps, kinds...)
}

// PoolSnapshot is a Snapshot without nodes and records.
func (c *Cluster) PoolSnapshot(ctx context.Context) (*mco.Snapshot, error) {
	return c.snapshot(ctx, nil, Pools, Configs)
}

func (c *Cluster) snapshot(ctx context.Context, gaps *Gaps, kinds ...Kind) (*mco.Snapshot, error) {
	s := &mco.Snapshot{Advice: c.Advice}
	var group errgroup.Group
	fill := func(kind Kind, captured *bool, read func() error) {
		if !slices.Contains(kinds, kind) {
			return
		}
		group.Go(func() error {
			err := read()
			*captured = err == nil
			switch {
			case gaps != nil && (apierrors.IsForbidden(err) || errors.Is(err, ErrNotCaptured)):
				gaps.Note(kind.Resource, err)
				return nil
			case err == nil || errors.Is(err, ErrNotCaptured):
				return nil
			case apierrors.IsNotFound(err):
				return fmt.Errorf("this cluster has no %s, so it is not OpenShift or OKD, or its control plane is hosted; check your context", kind.Resource)
			}
			return err
		})
	}
	fill(Pools, &s.Captured.Pools, func() (err error) {
		s.Pools, err = List[mco.Pool](ctx, c, Pools, "")
		return err
	})
	fill(Configs, &s.Captured.Configs, func() (err error) {
		s.Configs, err = c.Headers(ctx, Configs, "")
		return err
	})
	fill(Nodes, &s.Captured.Nodes, func() (err error) {
		s.Nodes, err = c.nodes(ctx)
		return err
	})
	if slices.Contains(kinds, Pools) && slices.Contains(kinds, Nodes) {
		group.Go(func() error {
			s.Layering = c.Layering(ctx)
			return nil
		})
	}
	s.RecordsUnread = errRecordsNotAsked
	if slices.Contains(kinds, ConfigMaps) {
		// Whoever needs the records fails on RecordsUnread. The other commands work without the right to read them.
		group.Go(func() error {
			s.Records, s.RecordsUnread = c.Records(ctx)
			if retry.Transient(s.RecordsUnread) {
				return s.RecordsUnread
			}
			return nil
		})
	}
	err := group.Wait()
	// A config rendered between the requests would look deleted.
	if err == nil && !c.Offline() && s.Captured.Configs && len(s.MissingConfigs()) > 0 {
		s.Configs, err = c.Headers(ctx, Configs, "")
	}
	return s, err
}

func (c *Cluster) nodes(ctx context.Context) ([]mco.Node, error) {
	var listed []*corev1.Node
	var err error
	if c.Offline() {
		listed, err = List[corev1.Node](ctx, c, Nodes, "")
	} else {
		listed, _, err = leanList[corev1.Node](ctx, c, Nodes, "", metav1.ListOptions{}, unusedOfNode)
	}
	if err != nil {
		return nil, err
	}
	nodes := make([]mco.Node, len(listed))
	for i, node := range listed {
		node.Status.Images = nil
		nodes[i].Node = node
	}
	slices.SortFunc(nodes, func(a, b mco.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, nil
}

// Node reads one node afresh.
func (c *Cluster) Node(ctx context.Context, name string) (mco.Node, error) {
	if c.Offline() {
		node, err := Get[corev1.Node](ctx, c, Nodes, "", name)
		return mco.Node{Node: node}, err
	}
	node, err := c.Core.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	return mco.Node{Node: node}, err
}

// Config reads a MachineConfig that a snapshot lists, and fetches each version
// only once. It returns nil for one that the snapshot does not list.
func (c *Cluster) Config(ctx context.Context, s *mco.Snapshot, name string) (*mco.Config, error) {
	header, found := s.Config(name)
	if !found {
		return nil, nil
	}
	return c.configAt(ctx, name, header.ResourceVersion)
}

// configAt takes any version for "", which suits a rendered config.
func (c *Cluster) configAt(ctx context.Context, name, version string) (*mco.Config, error) {
	config, err, _ := c.fetching.Do(name+" "+version, func() (any, error) {
		if cached, found := c.configs.Load(name); found && (version == "" || cached.(*mco.Config).ResourceVersion == version) {
			return cached, nil
		}
		config, err := Get[mco.Config](ctx, c, Configs, "", name)
		if err == nil {
			c.configs.Store(name, config)
		}
		return config, err
	})
	return config.(*mco.Config), err
}

// ConfigsNamed reads several configs at once, and leaves out those that do not exist.
func (c *Cluster) ConfigsNamed(ctx context.Context, s *mco.Snapshot, names []string) ([]*mco.Config, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	configs, versions := make([]*mco.Config, len(names)), map[string]string{}
	for _, header := range s.Configs {
		versions[header.Name] = header.ResourceVersion
	}
	var group errgroup.Group
	group.SetLimit(8)
	for i, name := range names {
		version, listed := versions[name]
		if !listed {
			continue
		}
		group.Go(func() (err error) {
			if configs[i], err = c.configAt(ctx, name, version); apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(configs, func(config *mco.Config) bool { return config == nil }), err
}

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
