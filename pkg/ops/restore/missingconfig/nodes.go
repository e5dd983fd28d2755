package missingconfig

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

// Probe is one small reading of a node: which configs it holds, and whether a
// force file waits on it.
type Probe struct {
	Node mco.Node
	*node.Reading
	Err error
}

// Probe reads nodes in parallel, each only once.
func (f *Finder) Probe(ctx context.Context, nodes []mco.Node) []Probe {
	probes := make([]Probe, len(nodes))
	f.Nodes.Each(nodes, func(i int, n mco.Node) {
		if probes[i] = f.probes[n.Name]; probes[i].Node.Node == nil {
			reading, err := f.Nodes.Inspect(ctx, n, node.Query{Paths: append([]string{ondisk.ForceFilePath}, ondisk.ConfigCopies...), ConfigNames: ondisk.ConfigCopies})
			probes[i] = Probe{n, reading, err}
		}
	})
	if f.probes == nil {
		f.probes = map[string]Probe{}
	}
	for _, probe := range probes {
		f.probes[probe.Node.Name] = probe
	}
	return probes
}

// onNodes asks the nodes that name the config before it troubles the rest.
func (f *Finder) onNodes(ctx context.Context, finding *Finding) error {
	if f.Cluster.Offline() {
		finding.refuse("the nodes' disks", "they cannot be read offline")
		return nil
	}
	// tried holds checksums, so that equal copies travel once.
	tried := map[string]bool{}
	if f.fetch(ctx, finding, f.Probe(ctx, f.Snapshot.Dependents(finding.Name)), ondisk.CurrentConfigPath, tried) {
		return nil
	}
	all := f.Probe(ctx, f.Snapshot.NodesWhere(func(n mco.Node) bool { return !n.Windows() }))
	for _, path := range ondisk.ConfigCopies {
		if f.fetch(ctx, finding, all, path, tried) {
			return nil
		}
	}
	for _, probe := range all {
		if probe.Err != nil {
			finding.refuse("node/"+probe.Node.Name, probe.Err.Error())
		}
	}
	if len(tried) == 0 && slices.ContainsFunc(all, func(p Probe) bool { return p.Err == nil }) {
		finding.refuse("the nodes' disks", "none that was read holds a copy")
	}
	return nil
}

func (f *Finder) fetch(ctx context.Context, finding *Finding, probes []Probe, path string, tried map[string]bool) bool {
	for _, probe := range probes {
		if probe.Err != nil || !sameHash(probe.ConfigNames[path], finding.Name) || tried[probe.Files[path].Checksum] {
			continue
		}
		source := "node/" + probe.Node.Name + ":" + path
		reading, err := f.Nodes.Inspect(ctx, probe.Node, node.Query{Contents: []string{path}})
		if err != nil {
			finding.refuse(source, err.Error())
			continue
		}
		if tried[probe.Files[path].Checksum] = true; f.offerJSON(finding, source, reading.Contents[path]) {
			return true
		}
	}
	return false
}
