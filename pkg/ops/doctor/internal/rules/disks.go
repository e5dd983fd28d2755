package rules

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// showDisks adds what the nodes' disks say to a finding, each fact once.
func (d *doctor) showDisks(f *Finding, nodes []mco.Node) {
	holders := map[string][]mco.Node{}
	for _, node := range nodes {
		disk, read := d.Disks[node.Name]
		if !read {
			continue
		}
		var facts []string
		switch {
		case f.ID == ConfigMissing || f.ID == BootstrapMismatch:
			for _, name := range []string{disk.Current, disk.FirstBoot} {
				if name != "" && !d.HasConfig(name) && node.Names(name) {
					facts = appendNew(facts, "there is a copy of "+name)
				}
			}
		case disk.Current != "" && disk.Current != node.Current():
			facts = append(facts, "the daemon goes by "+disk.Current+", which is not what the annotation says")
		}
		if f.ID == BootstrapMismatch && disk.BootstrapDiff != "" {
			facts = append(facts, ondisk.BootstrapDiffPath+" changes: "+changedLines(disk.BootstrapDiff))
		}
		for _, difference := range disk.Differences {
			facts = append(facts, difference.Path+" differs ("+string(difference.Kind)+")")
		}
		for _, fact := range facts {
			holders[fact] = append(holders[fact], node)
		}
	}
	for _, fact := range keysOf(holders) {
		f.show("on the disk of %s, %s", who(holders[fact]), fact)
	}
}

// changedLines cuts each line before any encoded contents, which no mask would recognise.
func changedLines(diff string) string {
	var lines []string
	for line := range strings.SplitSeq(diff, "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			line, _, _ = strings.Cut(line, "data:")
			lines = appendNew(lines, strings.Join(strings.Fields(line), " "))
		}
	}
	return mco.ListNames(slices.DeleteFunc(lines, func(line string) bool { return len(line) > 200 }))
}

func (d *doctor) checkForceFiles() {
	// An updating daemon is about to consume its file.
	nodes := d.NodesWhere(func(n mco.Node) bool { return d.Disks[n.Name].Forced && !n.Updating() })
	if len(nodes) == 0 {
		return
	}
	f := d.report(ForceFile, Warning, "A force file was left on %s", who(nodes))
	d.aboutNodes(f, nodes)
	f.show("%s exists on %s", ondisk.ForceFilePath, mco.ListNames(mco.NodeNames(nodes)))
	f.advise("At the daemon's next start or update it drains and reboots the node, whatever the pause, maxUnavailable or policy. Remove it, unless a reset is under way.")
	for _, node := range nodes {
		f.run(d.onNode(node, advice.Local("rm -f {path}", ondisk.ForceFilePath)))
	}
}
