package plugin

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fatih/color"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
)

// mostInARow is how many nodes in a row that have passed, or are yet to start, are listed.
const mostInARow = 10

func rolloutStyle(state string) color.Attribute {
	switch state {
	case string(rollout.Succeeded), "passed":
		return color.FgGreen
	case string(rollout.Failed), string(rollout.Stopped), string(rollout.Aborted), string(rollout.NoDriver):
		return color.FgRed
	case "pending", "unchanged":
		return plain
	}
	return color.FgYellow
}

func whatOf(r rollout.Rollout) string {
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
	if what += " (" + mco.ListNames(pools) + ")"; len(r.Change) > 0 {
		what += ": " + mco.ListNames(r.Change)
	}
	return what
}

func outcomeOfRollout(r rollout.Rollout) string {
	if r.UndoneBy != 0 {
		return fmt.Sprintf("%s, undone by %d", r.State, r.UndoneBy)
	}
	return string(r.State)
}

func layOutRollout(p *page, client advice.Client, r rollout.Rollout) *page {
	p.line(rolloutStyle(string(r.State)), "Revision %d: %s; %s", r.Revision, outcomeOfRollout(r), r.Progress())
	if r.Reason != "" {
		p.paragraph(color.Faint, "  Why:    ", r.Reason)
	}
	p.paragraph(color.Faint, "  What:   ", whatOf(r))
	p.paragraph(color.Faint, "  By:     ", r.User+", "+r.Started.Local().Format("2006-01-02 15:04 MST"))
	if r.Driven() {
		p.paragraph(color.Faint, "  Driver: ", r.Driver)
	}
	if r.Job != "" {
		p.paragraph(color.Faint, "  Log:    ", client.Kube("logs -n {name} --tail=-1 -l job-name={name}", cluster.OwnNamespace, r.Job).String())
	}
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, map[bool]string{true: "[x] ", false: "[ ] "}[step.Done]+step.Name)
	}
	p.paragraph(color.Faint, "  Steps:  ", strings.Join(steps, "  "))
	list := table{header: []string{"NODE", "POOL", "STATE", "TIME", "NOTE"}, styled: 2}
	for rest := r.Nodes; len(rest) > 0; {
		node := rest[0]
		alike := slices.IndexFunc(append(rest[:len(rest):len(rest)], rollout.Node{}), func(n rollout.Node) bool { return n.State != node.State || n.Pool != node.Pool || n.Canary })
		if alike > mostInARow && (node.Started.IsZero() || !node.Ended.IsZero()) {
			list.add(rolloutStyle(node.State), mco.Count(alike, "node"), node.Pool, node.State, "-", node.Name+" to "+rest[alike-1].Name)
			rest = rest[alike:]
			continue
		}
		list.add(rolloutStyle(node.State), node.Name, node.Pool, node.State, timeOf(r, node), map[bool]string{true: "canary"}[node.Canary && r.Verb != "undo"])
		rest = rest[1:]
	}
	if len(r.Nodes) > 0 {
		p.blank()
		p.table(list)
	}
	return p
}

func timeOf(r rollout.Rollout, node rollout.Node) string {
	if node.Started.IsZero() {
		return "-"
	}
	return max(cmp.Or(node.Ended, r.Ended, r.Observed).Sub(node.Started), 0).Round(time.Second).String()
}

func layOutHistory(p *page, rollouts []rollout.Rollout) *page {
	list := table{header: []string{"REVISION", "WHEN", "WHO", "OUTCOME", "NODES", "WHAT"}, styled: 3}
	for _, r := range rollouts {
		list.add(rolloutStyle(string(r.State)), strconv.Itoa(r.Revision), r.Started.Local().Format("2006-01-02 15:04"), r.User, outcomeOfRollout(r), fmt.Sprintf("%d/%d", r.Passed, r.Total), whatOf(r))
	}
	p.table(list)
	return p
}

func (a *app) printOutcome(result *rollout.Result) {
	r := result.Rollout
	if len(result.Plan.Steps) == 0 && r.Job == "" {
		a.printf("There is nothing to roll out.")
		return
	}
	a.printf("Revision %d: %s; %s", r.Revision, r.State, r.Progress())
	if r.State == rollout.NoDriver {
		a.printf("Nothing moves, since %s", r.Reason)
	} else if r.Job != "" && r.Driven() {
		a.printf("job/%s drives it; %s follows it from anywhere", r.Job, a.advice().MCO("rollout status -w --revision {number}", strconv.Itoa(r.Revision)))
	}
	for _, node := range r.Nodes {
		if r.State == rollout.Aborted && node.KeepCordon {
			a.printf("node/%s was cordoned by hand, and its daemon uncordons it after the update; then run %s", node.Name, a.advice().Kube("adm cordon {name}", node.Name))
		} else if r.State == rollout.Aborted && node.State == "rebooting" {
			a.printf("node/%s was rebooting; if it stays cordoned once it is back, run %s", node.Name, a.advice().Kube("adm uncordon {name}", node.Name))
		}
	}
	for _, pool := range r.Pools {
		switch {
		case r.Verb == "restart":
		case r.State == rollout.Aborted:
			a.printf("pool/%s stays paused", pool.Name)
		case r.State == rollout.Succeeded && pool.WasPaused:
			a.printf("pool/%s stays paused; %s says what would follow", pool.Name, a.advice().MCO("pool unpause {name} --dry-run", pool.Name))
		}
	}
}
