package preview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// comment gives the verdict, a row for each pool, the messages, and then the diffs, which share the room that is left.
func comment(c *printer.Comment, result *preview.Result, failure string, stat bool) {
	if failure != "" {
		c.Add("### :x: Node preview: failed\n\n" + c.Code(failure) + "\n")
	} else {
		c.Add("### " + passing(result) + "\n")
	}
	c.Add("\n| Pool | Outcome | Rendered config |\n|---|---|---|\n")
	// If there are too many for a comment, those that stay as they are go last.
	isQuiet := func(p preview.Pool) int { return slices.Index([]bool{p.Verdict != preview.Unchanged, true}, true) }
	for _, pool := range slices.SortedStableFunc(slices.Values(result.Pools), func(a, b preview.Pool) int { return isQuiet(a) - isQuiet(b) }) {
		_, outcome := outcomeOf(pool)
		c.Add(fmt.Sprintf("| %s | %s | %s |\n", c.Code(pool.Name), c.Code(outcome), c.Code(cmp.Or(pool.Rendered, "-"))))
	}
	for _, section := range sectionsOf(result) {
		if len(section.lines) > 0 {
			c.Add("\n**" + section.title + "**\n")
			c.Lines(section.lines, c.Room()/3)
		}
	}
	var folds []fold
	for _, group := range byChanges(result.Pools) {
		for _, change := range group.changes {
			summary := fmt.Sprintf("%s %s %s in %s", change.Status, change.Kind, change.Name, strings.Join(group.pools, ", "))
			if change.Diff != "" {
				summary += fmt.Sprintf(" (+%d -%d)", change.Added, change.Removed)
			}
			folds = append(folds, fold{summary, change.Notes, change.Diff})
		}
	}
	if sparing := result.Sparing; sparing != nil && !stat {
		folds = append(folds, fold{"a policy that would spare the reboot", []string{aboutSparing(sparing)}, sparing.Manifest})
	}
	addFolds(c, folds, stat)
}

func passing(result *preview.Result) string {
	count := func(is func(preview.Pool) bool) (nodes int, found bool) {
		for _, pool := range mco.Filter(result.Pools, is) {
			nodes, found = nodes+pool.Nodes, true
		}
		return nodes, found
	}
	if nodes, found := count(func(p preview.Pool) bool { return p.Reboot }); found {
		return ":warning: Node preview: " + mco.Count(nodes, "node") + " would reboot"
	} else if nodes, found := count(func(p preview.Pool) bool { return p.Drain }); found {
		return ":warning: Node preview: " + mco.Count(nodes, "node") + " would drain"
	} else if _, found := count(func(p preview.Pool) bool { return p.Waiting > 0 }); found {
		return ":warning: Node preview: an earlier update is waiting in a paused pool"
	} else if warns(result) {
		return ":warning: Node preview: no node would drain or reboot, but there is a warning"
	} else if _, found := count(func(p preview.Pool) bool { return p.Verdict == preview.OK }); found {
		return ":white_check_mark: Node preview: no node would drain or reboot"
	}
	return ":white_check_mark: Node preview: no pool would change"
}

type section struct {
	title string
	lines []string
}

func sectionsOf(result *preview.Result) []section {
	var problems, unknown, warnings, reasons, objects []string
	for _, rejection := range result.Rejected {
		problems = append(problems, rejection.Message)
	}
	for _, pool := range result.Pools {
		for _, failure := range pool.Failures {
			problems = append(problems, "pool/"+pool.Name+": "+failure.Message)
		}
		for _, reason := range pool.Reasons {
			reasons = append(reasons, "pool/"+pool.Name+": "+reason)
		}
	}
	for _, skipped := range result.NotPreviewed {
		unknown = append(unknown, skipped.Message)
	}
	for _, gap := range result.Unread {
		unknown = append(unknown, gap.What+" were not read ("+gap.Why+")")
	}
	for _, warning := range result.Warnings {
		warnings = append(warnings, warning.Message)
	}
	for _, object := range result.Objects {
		objects = append(objects, describeObject(object))
	}
	return []section{{"Problems", problems}, {"Not known", unknown}, {"Reasons", reasons}, {"Warnings", warnings}, {"Objects", objects}}
}

type fold struct {
	summary string
	notes   []string
	diff    string
}

func addFolds(c *printer.Comment, folds []fold, stat bool) {
	// A fold that is cut to less than this shows nothing.
	const leastShare = 1000
	wanted := 0
	for _, f := range folds {
		wanted += len(f.diff) + leastShare/2
	}
	for i, f := range folds {
		if stat {
			c.Add("\n- " + c.Code(f.summary) + "\n")
			continue
		}
		text, share := f.diff, c.Room()
		if len(f.notes) > 0 {
			text = "# " + strings.ReplaceAll(strings.Join(f.notes, "; "), "\n", " ") + "\n" + text
		}
		if wanted > c.Room() {
			share = max(c.Room()/(len(folds)-i), leastShare)
		}
		c.FoldedDiff(f.summary, text, share)
		wanted -= len(f.diff) + leastShare/2
	}
}
