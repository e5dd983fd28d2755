// Package fleet asks several clusters the same question, side by side, and prints one answer.
package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/connection"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// Result has an entry for every cluster.
type Result struct {
	Clusters []Cluster `json:"clusters"` // They are sorted worst first.
	// Findings has each id once, however many clusters have it.
	Findings []Shared `json:"findings"`
}

// Cluster is one cluster's answer.
type Cluster struct {
	Name    string `json:"name"` // Its context, or its capture's file or folder.
	State   State  `json:"state"`
	Summary string `json:"summary"` // Its state in words, or why that is unknown.
	// Result is what the command prints for this cluster alone. It is left out if there is none.
	Result json.RawMessage `json:"result,omitempty"`

	findings []doctor.Finding
	// found is what makes the command exit with 1.
	found bool
	// metrics is nil without a result.
	metrics func(*Metrics)
}

// State sums a cluster up.
type State string

// The values of State, worst first. A cluster is Unknown if it did not answer, or not enough of it could be read.
const (
	Error   State = "error"
	Unknown State = "unknown"
	Warning State = "warning"
	OK      State = "ok"
)

var worstFirst = []State{Error, Unknown, Warning, OK}

// Shared is a kind of finding, with the clusters that have it.
type Shared struct {
	ID       string          `json:"id"` // One of those in docs/findings.md.
	Severity doctor.Severity `json:"severity"`
	Impact   doctor.Impact   `json:"impact,omitempty"`
	Clusters []string        `json:"clusters"` // Their names. Each one's result has the details.
}

// Verdict is a command's judgement of its result for one cluster.
type Verdict struct {
	State    State
	Summary  string
	Findings []doctor.Finding
}

// Report is a command that can run on several clusters.
type Report[O, R any] struct {
	Workflow cli.Workflow[O, R]
	Output   cli.Output[R]
	Judge    func(*R) Verdict
	// Metrics is needed for -o prometheus.
	Metrics func(*Metrics, *R)
}

// Choice holds the flags that choose several clusters.
type Choice struct {
	contexts []string
	captures string
	atOnce   int
	timeout  time.Duration
}

// Flags adds those. The flags that are named do not go with them.
func Flags(c *cli.Command, forOne ...string) *Choice {
	choice := &Choice{}
	c.Flags.StringSliceVar(&choice.contexts, "contexts", nil, "Ask the clusters of these kubeconfig contexts, given as names or as patterns such as 'prod-*'")
	c.Flags.StringVar(&choice.captures, "captures", "", "Read each dump or must-gather in this `folder` as a cluster")
	c.Flags.IntVar(&choice.atOnce, "max-clusters", 10, "How many clusters to ask at once")
	timeoutUsage := "How long each of several clusters may take"
	if slices.Contains(c.Formats, printer.Prometheus) {
		timeoutUsage += ", and so may one with -o prometheus"
	}
	c.Flags.DurationVar(&choice.timeout, "cluster-timeout", time.Minute, timeoutUsage)
	c.Read(func() error {
		several := choice.Several()
		if several && (c.Format == printer.Name || c.Format == printer.Markdown) {
			return fmt.Errorf("-o %s is for one cluster; use -o json or jsonpath", c.Format)
		}
		return cmp.Or(
			flags.Refuse(c, len(choice.contexts) == 0, "needs a name or a pattern", "contexts"),
			flags.Refuse(c, choice.captures == "", "needs a folder", "captures"),
			flags.Refuse(c, len(choice.contexts) > 0, "does not go with --contexts", "captures"),
			flags.Refuse(c, choice.atOnce < 1, "must be at least 1", "max-clusters"),
			flags.Refuse(c, choice.timeout <= 0, "must be more than 0", "cluster-timeout"),
			flags.Refuse(c, !several, "works only with --contexts or --captures", "max-clusters"),
			flags.Refuse(c, !several && c.Format != printer.Prometheus, "works only with --contexts, --captures or -o prometheus", "cluster-timeout"),
			flags.Refuse(c, several || c.Format == printer.Prometheus, "does not go with --contexts, --captures or -o prometheus", forOne...))
	})
	return choice
}

// Several reports whether the user has chosen that.
func (choice *Choice) Several() bool { return len(choice.contexts) > 0 || choice.captures != "" }

func (choice *Choice) members(c *connection.Connection) ([]connection.Member, error) {
	switch {
	case len(choice.contexts) > 0:
		return c.OfContexts(choice.contexts)
	case choice.captures != "":
		return c.OfCaptures(choice.captures)
	}
	return []connection.Member{c.Alone()}, nil
}

// Run is cli.Run for one cluster. Metrics go the way of several, since they have to say when a cluster does not answer.
func (r Report[O, R]) Run(c *cli.Command, choice *Choice, options O) error {
	if !choice.Several() && c.Format != printer.Prometheus {
		return cli.Run(c, r.Workflow, options, r.Output)
	}
	members, err := choice.members(c.Connection)
	if err != nil {
		return err
	}
	clusters := make([]Cluster, len(members))
	var group errgroup.Group
	group.SetLimit(choice.atOnce)
	for i, member := range members {
		group.Go(func() error {
			clusters[i] = r.askInTime(c.Context, member, options, choice.timeout)
			return c.Context.Err()
		})
	}
	if group.Wait() != nil {
		return errors.New("interrupted")
	}
	result := merge(clusters)
	if c.Format == printer.Prometheus {
		return cmp.Or(printMetrics(c, result), notAnswered(result), found(result))
	}
	return cmp.Or(cli.Output[Result]{View: view, Failed: notAnswered}.Print(c.Env, result, nil), found(result))
}

// askInTime does not wait for what ignores its context, such as a credential plugin or a file on a dead mount.
func (r Report[O, R]) askInTime(ctx context.Context, member connection.Member, options O, timeout time.Duration) Cluster {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answered := make(chan Cluster, 1)
	go func() { answered <- r.ask(ctx, member, options) }()
	select {
	case answer := <-answered:
		if ctx.Err() == nil {
			return answer
		}
	case <-ctx.Done():
	}
	return Cluster{Name: member.Name, State: Unknown, Summary: fmt.Sprintf("it has not answered within %s; try it alone, or raise --cluster-timeout", timeout)}
}

func (r Report[O, R]) ask(ctx context.Context, member connection.Member, options O) Cluster {
	answer := Cluster{Name: member.Name}
	target, err := member.Open()
	var result *R
	if err == nil {
		result, err = r.Workflow(ctx, target, options)
	}
	if result != nil && (err == nil || r.Output.Partial) {
		verdict := r.Judge(result)
		answer.State, answer.Summary, answer.findings = verdict.State, verdict.Summary, verdict.Findings
		answer.found = r.Output.Found != nil && r.Output.Found(result)
		answer.metrics = func(m *Metrics) { r.Metrics(m, result) }
		// Every result is made for JSON.
		answer.Result, _ = json.Marshal(result)
	}
	if err != nil {
		why, _, _ := strings.Cut(member.Explain(err), "\n")
		answer.State, answer.Summary = Unknown, why
	}
	return answer
}

func merge(clusters []Cluster) *Result {
	slices.SortFunc(clusters, func(a, b Cluster) int {
		return cmp.Or(slices.Index(worstFirst, a.State)-slices.Index(worstFirst, b.State), cmp.Compare(a.Name, b.Name))
	})
	result := &Result{Clusters: clusters, Findings: []Shared{}}
	for _, cluster := range clusters {
		for _, finding := range cluster.findings {
			i := slices.IndexFunc(result.Findings, func(shared Shared) bool { return shared.covers(finding) })
			if i < 0 {
				i, result.Findings = len(result.Findings), append(result.Findings, Shared{ID: finding.ID, Severity: finding.Severity, Impact: finding.Impact})
			}
			result.Findings[i].Clusters = slices.Compact(append(result.Findings[i].Clusters, cluster.Name))
		}
	}
	// By chance, "error" and "blocks" are first in the alphabet too.
	slices.SortStableFunc(result.Findings, func(a, b Shared) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(a.Impact, b.Impact), len(b.Clusters)-len(a.Clusters))
	})
	return result
}

func (s Shared) covers(f doctor.Finding) bool {
	return s.ID == f.ID && s.Severity == f.Severity && s.Impact == f.Impact
}

func notAnswered(result *Result) error {
	var names []string
	for _, cluster := range mco.Filter(result.Clusters, func(c Cluster) bool { return c.State == Unknown }) {
		names = append(names, cluster.Name)
	}
	switch {
	case len(names) == 0:
		return nil
	case len(result.Clusters) == 1:
		return errors.New(result.Clusters[0].Summary)
	}
	return fmt.Errorf("the state of %s is not known", mco.ListNames(names))
}

func found(result *Result) error {
	if slices.ContainsFunc(result.Clusters, func(c Cluster) bool { return c.found }) {
		return cli.ErrFound
	}
	return nil
}
