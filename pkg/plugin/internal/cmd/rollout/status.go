package rollout

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

func status(c *cli.Command) {
	c.Use = "status [pool/NAME]"
	c.Short = "Show a rollout's steps, its nodes and the time left"
	c.Long = `It shows the rollout that is in progress, or else the last one. It exits with 0
if that rollout has succeeded on every node and was not undone, and otherwise with 1. With -w,
it first waits until the rollout has ended or lost its driver.`
	c.Example = "oc mco rollout status -w\noc mco rollout status --revision 3 -o json"
	var which rollout.Which
	addPool(c, &which.Pool)
	c.Flags.IntVar(&which.Revision, "revision", 0, "Show this revision")
	watch := c.Flags.BoolP("watch", "w", false, "Print each change until the rollout has ended")
	flags.List(c, printer.Name)
	c.Run = func() error {
		if *watch {
			return cli.Run(c, watching(c.Env), which, statusOutput)
		}
		return cli.Run(c, rollout.Status, which, statusOutput)
	}
}

var statusOutput = cli.Output[rollout.Rollout]{View: viewStatus, Names: nodeNames, Found: func(r *rollout.Rollout) bool { return !r.InPlace() }}

// watching reports the changes as progress, so that the result is one document.
func watching(env *cli.Env) cli.Workflow[rollout.Which, rollout.Rollout] {
	return func(ctx context.Context, cluster *ops.Cluster, which rollout.Which) (*rollout.Rollout, error) {
		var earlier *rollout.Rollout
		return rollout.Watch(ctx, cluster, which, func(now rollout.Rollout) {
			if earlier == nil && now.Driven() {
				env.Aside(env.ErrOut, func(p *printer.Page) { viewStatus(p, &now) })
			} else if earlier != nil {
				for _, line := range now.Since(*earlier) {
					env.Progress(fmt.Sprintf("[%s] %s", now.Observed.Local().Format(time.TimeOnly), line))
				}
			}
			earlier = &now
		})
	}
}

func history(c *cli.Command) {
	c.Use = "history [pool/NAME]"
	c.Short = "List the last rollouts: who, when, what and the outcome"
	c.Example = "oc mco rollout history pool/worker"
	var pool string
	addPool(c, &pool)
	view := func(p *printer.Page, history *rollout.Revisions) { viewHistory(p, history, pool) }
	flags.List(c, printer.Name)
	c.Run = func() error {
		return cli.Run(c, rollout.History, pool, cli.Output[rollout.Revisions]{View: view, Names: revisions})
	}
}

func revisions(history *rollout.Revisions) (names []string) {
	for _, r := range history.Rollouts {
		names = append(names, "revision/"+strconv.Itoa(r.Revision))
	}
	return names
}

func nodeNames(r *rollout.Rollout) (names []string) {
	for _, node := range r.Nodes {
		names = append(names, "node/"+node.Name)
	}
	return names
}

// maxInARow is how many nodes in a row that have passed, or are yet to start, are listed.
const maxInARow = 10

func viewStatus(p *printer.Page, r *rollout.Rollout) {
	p.Styledf(styleOf(string(r.State)), "Revision %d: %s; %s", r.Revision, outcomeOf(r), r.Progress())
	if r.Reason != "" {
		p.Paragraph(printer.Faint, "  Why:    ", r.Reason)
	}
	p.Paragraph(printer.Faint, "  What:   ", whatOf(r))
	p.Paragraph(printer.Faint, "  By:     ", r.User+", "+r.Started.Local().Format("2006-01-02 15:04 MST"))
	if r.Note != "" {
		p.Paragraph(printer.Faint, "  Note:   ", r.Note)
	}
	for _, action := range r.Actions {
		line := fmt.Sprintf("%s %s, %s: %s", action.User, action.Did, action.Time.Local().Format("2006-01-02 15:04 MST"), action.Note)
		p.Paragraph(printer.Faint, "  Then:   ", strings.TrimSuffix(line, ": "))
	}
	if len(r.Gates) > 0 {
		p.Paragraph(printer.Faint, "  Gates:  ", strings.Join(r.Gates, ", "))
	}
	if r.Driven() {
		p.Paragraph(printer.Faint, "  Driver: ", r.Driver)
	}
	if r.Job != "" {
		p.Paragraph(printer.Faint, "  Log:    ", p.Advice.Kube("logs -n {name} --tail=-1 -l job-name={name}", cluster.OwnNamespace, r.Job).String())
	}
	var steps []string
	for _, step := range r.Steps {
		box := "[ ] "
		if step.Done {
			box = "[x] "
		}
		steps = append(steps, box+step.Name)
	}
	p.Paragraph(printer.Faint, "  Steps:  ", strings.Join(steps, "  "))
	if len(r.Nodes) > 0 {
		p.Blank()
		p.Table(nodesOf(r, p.Whole))
	}
	for _, node := range r.Nodes {
		if node.Revert == nil {
			continue
		}
		p.Blank()
		p.Linef("node/%s reverted itself at %s. It had found:", node.Name, node.Revert.Time.Local().Format("2006-01-02 15:04 MST"))
		for _, line := range node.Revert.Evidence {
			p.Paragraph(printer.Plain, "  - ", line)
		}
		if node.Revert.Incomplete != "" {
			p.Paragraph(printer.Red, "", "Its OS was not put back: "+node.Revert.Incomplete)
		}
	}
}

func nodesOf(r *rollout.Rollout, whole bool) printer.Table {
	list := printer.Table{Header: []string{"NODE", "POOL", "STATE", "TIME", "NOTE"}, Styled: 2}
	for rest := r.Nodes; len(rest) > 0; {
		node := rest[0]
		alike := 0
		for alike < len(rest) && rest[alike].State == node.State && rest[alike].Pool == node.Pool && !rest[alike].Canary {
			alike++
		}
		if !whole && alike > maxInARow && (node.Started.IsZero() || !node.Ended.IsZero()) {
			list.Add(styleOf(node.State), mco.Count(alike, "node"), node.Pool, node.State, "-", node.Name+" to "+rest[alike-1].Name)
			rest = rest[alike:]
			continue
		}
		took, note := "-", ""
		if !node.Started.IsZero() {
			took = max(cmp.Or(node.Ended, r.Ended, r.Observed).Sub(node.Started), 0).Round(time.Second).String()
		}
		if node.Canary && r.Verb != "undo" {
			note = "canary"
		}
		if node.Armed && r.Ended.IsZero() {
			note = strings.TrimPrefix(note+", armed", ", ")
		}
		list.Add(styleOf(node.State), node.Name, node.Pool, node.State, took, note)
		rest = rest[1:]
	}
	return list
}

func viewHistory(p *printer.Page, history *rollout.Revisions, pool string) {
	list := printer.Table{Header: []string{"REVISION", "WHEN", "WHO", "OUTCOME", "NODES", "WHAT"}, Styled: 3}
	for _, r := range history.Rollouts {
		when := r.Started.Local().Format("2006-01-02 15:04")
		list.Add(styleOf(string(r.State)), strconv.Itoa(r.Revision), when, r.User, outcomeOf(&r), fmt.Sprintf("%d/%d", r.Passed, r.Total), whatOf(&r))
	}
	p.Table(list)
	if list.Empty() {
		p.Linef("There has been no rollout of %s.", cmp.Or(pool, "any pool"))
	}
}

func viewOutcome(p *printer.Page, result *rollout.Result) {
	r := result.Rollout
	if len(result.Plan.Steps) == 0 && r.Job == "" {
		p.Linef("There is nothing to roll out.")
		return
	}
	p.Linef("Revision %d: %s; %s", r.Revision, r.State, r.Progress())
	if r.State == rollout.FinishedExcept {
		p.Paragraph(printer.Plain, "", "It has "+r.Reason+".")
	} else if r.State == rollout.NoDriver {
		p.Linesf("The rollout is not moving: %s", r.Reason)
	} else if r.Job != "" && r.Driven() {
		p.Linef("job/%s drives it. To follow it, run %s.", r.Job, p.Advice.MCO("rollout status -w --revision {number}", strconv.Itoa(r.Revision)))
	}
	for _, node := range r.Nodes {
		if r.State == rollout.Aborted && node.KeepCordon {
			p.Linef("node/%s was cordoned by hand, and its daemon will uncordon it after the update. Then run %s.",
				node.Name, p.Advice.Kube("adm cordon {name}", node.Name))
		} else if r.State == rollout.Aborted && node.State == "rebooting" {
			p.Linef("node/%s was rebooting. If it stays cordoned when it is back, run %s.", node.Name, p.Advice.Kube("adm uncordon {name}", node.Name))
		}
	}
	for _, pool := range r.Pools {
		switch {
		case r.Verb == "restart":
		case r.State == rollout.Aborted:
			p.Linef("pool/%s stays paused.", pool.Name)
		case (r.State == rollout.Succeeded || r.State == rollout.FinishedExcept) && pool.WasPaused:
			p.Linef("pool/%s stays paused. To see what unpausing would do, run %s.", pool.Name, p.Advice.MCO("pool unpause {name} --dry-run", pool.Name))
		}
	}
}

// styleOf takes the state of a rollout or of a node.
func styleOf(state string) printer.Style {
	switch rollout.State(state) {
	case rollout.Succeeded, "passed":
		return printer.Green
	case rollout.Failed, rollout.Stopped, rollout.Aborted, rollout.NoDriver, "reverted":
		return printer.Red
	case "pending", "unchanged":
		return printer.Plain
	}
	return printer.Yellow
}

func whatOf(r *rollout.Rollout) string {
	var pools, undone []string
	for _, pool := range r.Pools {
		pools = append(pools, pool.Name)
	}
	for _, revision := range r.Undoes {
		undone = append(undone, strconv.Itoa(revision))
	}
	what := strings.TrimSpace(r.Verb + " " + strings.Join(undone, ", "))
	if r.Automatic {
		what += " after its failure"
	}
	what += " (" + mco.ListNames(pools) + ")"
	if len(r.Change) > 0 {
		what += ": " + mco.ListNames(r.Change)
	}
	return what
}

func outcomeOf(r *rollout.Rollout) string {
	if r.UndoneBy != 0 {
		return fmt.Sprintf("%s, undone by %d", r.State, r.UndoneBy)
	}
	return string(r.State)
}
