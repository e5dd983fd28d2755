package diff

import (
	"errors"
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	itemdiff "github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/pkg/ops/diff"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

func backupOutput(stat bool) cli.Output[diff.SinceBackup] {
	return cli.Output[diff.SinceBackup]{
		Found: func(result *diff.SinceBackup) bool { return len(result.Objects) > 0 },
		Failed: func(result *diff.SinceBackup) error {
			if len(result.Objects) == 0 && len(result.Unread) > 0 {
				return errors.New("part of the backup was not compared")
			}
			return nil
		},
		View: func(p *printer.Page, result *diff.SinceBackup) { viewBackup(p, result, stat) },
	}
}

// viewBackup has the list last, where the diffs cannot push it off the screen.
func viewBackup(p *printer.Page, result *diff.SinceBackup, stat bool) {
	p.Warn(result.Warnings...)
	list := printer.Table{Header: []string{"CHANGE", "OBJECT", "WHAT"}}
	for _, object := range result.Objects {
		var names []string
		for _, change := range object.Changes {
			names = append(names, change.Name)
		}
		list.Add(printer.Plain, object.Status, mco.Mention(object.Kind, object.Name), mco.ListNames(names))
		if !stat && len(object.Changes) > 0 {
			p.Blank()
			p.Styledf(printer.Bold, "=== %s", mco.Mention(object.Kind, object.Name))
			p.Changes(object.Changes, false)
		}
	}
	p.Blank()
	p.Table(list)
	p.Linef("Since %s was made, at %s: %s.", result.File, result.Made.UTC().Format(time.RFC3339), mco.Count(len(result.Objects), "difference"))
	if slices.ContainsFunc(result.Objects, func(o diff.Object) bool {
		return o.Kind == mco.KindConfig && o.Status != itemdiff.Added && mco.RenderedFor(o.Name) == ""
	}) {
		p.Linef("To bring a MachineConfig back, run %s.", p.Advice.MCO("restore mc/NAME --from-file {text}", result.File))
	}
	p.Unread(result.Unread)
}
