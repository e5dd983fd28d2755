package drift

import (
	"cmp"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/drift"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// writeUnmanaged has a row for each file, with the nodes that have it.
func writeUnmanaged(p *printer.Page, nodes []drift.Node) {
	var files [][2]string
	names := map[[2]string][]string{}
	for _, node := range nodes {
		for _, file := range node.Unmanaged {
			key := [2]string{file.Path, file.Detail}
			if names[key] == nil {
				files = append(files, key)
			}
			names[key] = append(names[key], node.Name)
		}
	}
	list := printer.Table{Header: []string{"PATH", "DETAIL", "NODES"}}
	for _, file := range files {
		list.Add(printer.Plain, file[0], file[1], mco.ListNames(names[file]))
	}
	if !list.Empty() {
		p.Blank()
		p.Styledf(printer.Yellow, "Unmanaged, and never repaired:")
		p.Table(list)
	}
}

func writeEvidence(p *printer.Page, result *drift.Result) {
	paths := 0
	for _, node := range result.Nodes {
		paths += len(node.Compared)
	}
	if paths > 0 {
		p.Paragraph(printer.Faint, "", "Compared "+mco.Count(paths, "path")+" at "+result.Time.UTC().Format(time.RFC3339)+", in cluster "+
			cmp.Or(result.ClusterID, "(unknown)")+". -o json has the checksums.")
	}
}
