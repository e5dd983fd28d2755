package rules

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
)

// exam is what a rule gets: the facts, and what has been found so far.
type exam struct {
	Facts
	Options
	members map[*mco.Pool][]mco.Node
	// degraded holds the Degraded nodes by the id and the subject of their cause.
	degraded map[string]map[string][]mco.Node
	// id is that of the rule that runs now.
	id       string
	findings []*Finding
	// effects holds the findings that follow from nodes being down.
	effects map[*Finding][]mco.Node
	// unhealthyPeers holds what awaitedPeers has found so far.
	unhealthyPeers map[*mco.PDB][]*corev1.Pod
	// backedOut holds the findings whose remedy sees to it that their nodes follow their pool.
	backedOut map[*Finding]bool
	// unguarded names the masters whose cordon stands in the finding of another's drain.
	unguarded []string
	notes     []string
	// unchecked is what upgrade check could not judge.
	unchecked []string
}

// report starts a finding of the rule that runs now.
func (e *exam) report(severity Severity, summary string, args ...any) *Finding {
	f := &Finding{ID: e.id, Severity: severity, Summary: fmt.Sprintf(summary, args...), Subjects: []string{}, Evidence: []string{}, Remedy: []string{}}
	e.findings = append(e.findings, f)
	return f
}

// reportNodes starts a finding about nodes and their pools.
func (e *exam) reportNodes(severity Severity, nodes []mco.Node, summary string, args ...any) *Finding {
	f := e.report(severity, summary, args...)
	f.about("node", mco.NodeNames(nodes)...)
	return f.about("pool", poolNames(e.poolsOf(nodes))...)
}

// reportDegraded starts an error about nodes, and quotes their reasons.
func (e *exam) reportDegraded(nodes []mco.Node, summary string, args ...any) *Finding {
	f := e.reportNodes(Error, nodes, summary, args...)
	showReasons(f, nodes)
	return f
}

func (e *exam) note(format string, args ...any) {
	e.notes = appendNew(e.notes, fmt.Sprintf(format, args...))
}

func (e *exam) findingsOf(id string) []*Finding {
	return mco.Filter(e.findings, func(f *Finding) bool { return f.ID == id })
}

func (e *exam) reported(kind, name string) bool {
	return slices.ContainsFunc(e.findings, func(f *Finding) bool { return f.names(kind, name) })
}

// lasted is false if the start is not known.
func (e *exam) lasted(since time.Time, least time.Duration) bool {
	return !since.IsZero() && e.Now.Sub(since) >= least
}

// stuckSince reports that --stuck-after has passed.
func (e *exam) stuckSince(since metav1.Time) bool { return e.lasted(since.Time, e.StuckAfter) }

// forHowLong gives " for 5m", or "" if the start is not known.
func (e *exam) forHowLong(since time.Time) string {
	if !e.lasted(since, 0) {
		return ""
	}
	return " for " + duration.HumanDuration(e.Now.Sub(since))
}

func (e *exam) poolsOf(nodes []mco.Node) (pools []*mco.Pool) {
	for _, node := range nodes {
		if pool := e.PoolOf(node); pool != nil {
			pools = appendNew(pools, pool)
		}
	}
	return pools
}

// who names one node, and counts several.
func who(nodes []mco.Node) string {
	if len(nodes) == 1 {
		return nodes[0].Name
	}
	return mco.Count(len(nodes), "node")
}

func listNodes(nodes []mco.Node) string { return mco.ListNames(mco.NodeNames(nodes)) }

func poolNames(pools []*mco.Pool) (names []string) {
	for _, pool := range pools {
		names = append(names, pool.Name)
	}
	return names
}

// lastWriter gives ", by MANAGER" if the API server says who last set the field.
func lastWriter(object metav1.Object, field string) string {
	if manager, _ := mco.LastWrite(object, field); manager != "" {
		return ", by " + manager
	}
	return ""
}

func selectorText(selector *metav1.LabelSelector) string {
	return strings.TrimPrefix(metav1.FormatLabelSelector(selector), "<none>")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func split[T any](list []T, test func(T) bool) (yes, no []T) {
	for _, item := range list {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

// sorted walks a map in the order of its keys.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// groupBy walks the nodes by key, in order. A node is in one group for each of its keys.
func groupBy(nodes []mco.Node, keys func(mco.Node) []string) iter.Seq2[string, []mco.Node] {
	groups := map[string][]mco.Node{}
	for _, node := range nodes {
		for _, key := range keys(node) {
			groups[key] = append(groups[key], node)
		}
	}
	return sorted(groups)
}

// Severity is Error for what is broken or stuck, and Warning for what may be meant or breaks later.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one cause, with all that it affects.
type Finding struct {
	ID       string   `json:"id"` // One of those in docs/findings.md.
	Severity Severity `json:"severity"`
	// Impact is what it does to an upgrade. Only upgrade check sets it.
	Impact   Impact   `json:"impact,omitempty"`
	Subjects []string `json:"subjects"` // What it affects, each as KIND/NAME, such as node/worker-0 or pool/worker.
	Summary  string   `json:"summary"`  // What is wrong.
	Evidence []string `json:"evidence"` // The facts that show it.
	// Advice says what Remedy does, and what to consider first.
	Advice string `json:"advice"`
	// Remedy holds command lines for a POSIX shell, to run in order. Steps that depend on one another
	// share a line. Where no command can repair the cause, they show what is needed to repair it.
	Remedy []string `json:"remedy"`
}

// names reports whether an object, such as ("pool", "worker"), is among the subjects.
func (f *Finding) names(kind, name string) bool { return slices.Contains(f.Subjects, kind+"/"+name) }

func (f *Finding) about(kind string, names ...string) *Finding {
	for _, name := range names {
		f.Subjects = appendNew(f.Subjects, kind+"/"+name)
	}
	return f
}

// show adds a line of evidence, once.
func (f *Finding) show(format string, args ...any) {
	f.Evidence = appendNew(f.Evidence, fmt.Sprintf(format, args...))
}

// advise adds sentences to the advice, once.
func (f *Finding) advise(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !strings.Contains(f.Advice, text) {
		f.Advice = strings.TrimSpace(f.Advice + " " + text)
	}
}

// run adds one line to the remedy, in which each command runs only if those before it succeeded.
// People paste a remedy whole, so a line must be safe whatever became of the other lines.
func (f *Finding) run(commands ...advice.Command) {
	if len(commands) == 0 {
		return
	}
	line, err := commands[0].Then(commands[1:]...).Line()
	if err != nil {
		f.show("no command is given for a step, because %v", err)
		return
	}
	f.Remedy = appendNew(f.Remedy, line)
}

// withholdSecrets drops a line that masking would change, since it would then set the mask as the value.
func (f *Finding) withholdSecrets() {
	if slices.ContainsFunc(f.Remedy, redact.Holds) {
		f.Remedy = slices.DeleteFunc(f.Remedy, redact.Holds)
		f.advise("A command is left out, because it holds a secret; doctor prints it with --show-secrets.")
	}
}
