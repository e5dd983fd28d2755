package missingconfig

import (
	"context"
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
)

var copies = append(slices.Clone(ondisk.ConfigCopies), ondisk.ImageConfigPath)

// probe is one small reading of a node: which configs it holds, and whether a force file waits on it.
type probe struct {
	node mco.Node
	*node.Reading
	err error
}

// probe reads nodes in parallel, each only once. Offline it reads none.
func (f *Finder) probe(ctx context.Context, nodes []mco.Node) []probe {
	if f.Cluster.Offline() {
		return nil
	} else if f.probes == nil {
		f.probes = map[string]probe{}
	}
	probes := make([]probe, len(nodes))
	f.Nodes.Each(nodes, func(i int, n mco.Node) {
		p, known := f.probes[n.Name]
		if !known {
			p.node = n
			p.Reading, p.err = f.Nodes.Inspect(ctx, n, node.Query{
				Paths: append([]string{ondisk.ForceFilePath}, copies...), ConfigNames: copies,
			})
		}
		probes[i] = p
	})
	for _, p := range probes {
		f.probes[p.node.Name] = p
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
	if f.fetch(ctx, finding, f.probe(ctx, f.Snapshot.Dependents(finding.Name)), ondisk.CurrentConfigPath, tried) {
		return nil
	}
	all := f.probe(ctx, f.Snapshot.NodesWhere(func(n mco.Node) bool { return !n.Windows() }))
	for _, path := range copies {
		if f.fetch(ctx, finding, all, path, tried) {
			return nil
		}
	}
	for _, p := range all {
		if p.err != nil {
			finding.refuse("node/"+p.node.Name, p.err.Error())
		}
	}
	if len(tried) == 0 && slices.ContainsFunc(all, func(p probe) bool { return p.err == nil }) {
		finding.refuse("the nodes' disks", "none that was read holds a copy")
	}
	return nil
}

func (f *Finder) fetch(ctx context.Context, finding *Finding, probes []probe, path string, tried map[string]bool) bool {
	for _, p := range probes {
		if p.err != nil || !sameHash(p.ConfigNames[path], finding.Name) || tried[p.Files[path].Checksum] {
			continue
		}
		source := "node/" + p.node.Name + ":" + path
		reading, err := f.Nodes.Inspect(ctx, p.node, node.Query{Contents: []string{path}})
		if err != nil {
			finding.refuse(source, err.Error())
			continue
		}
		tried[p.Files[path].Checksum] = true
		if f.offerJSON(finding, source, reading.Contents[path]) {
			return true
		}
	}
	return false
}
