// Package rules finds why pools and nodes are stuck, and the commands that repair them. It does no I/O.
//
// Each finding_*.go file registers its own rules, so a new finding is one new file.
package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// rule is one kind of finding. It needs Find, or Explain and either Match or a row in errors.tsv.
type rule struct {
	ID string
	// Order is its place in a report. A cause comes before its effects.
	Order int
	// Meaning, Remedy and the optional Details make its entry in docs/findings.md.
	Meaning, Remedy, Details string
	Stage                    stage
	// Find looks at all the facts.
	Find func(e *exam)
	// Match recognises the reason of a Degraded node. The subject, such as a path, tells two causes of this kind apart.
	Match func(e *exam, node mco.Node, reason string) (subject string, ok bool)
	// MatchOrder decides between rules that match the same reason. The lowest wins, so 0 suits a very specific wording.
	MatchOrder int
	// Explain reports the nodes that Match gave the same subject.
	Explain func(e *exam, subject string, nodes []mco.Node)
}

// stage says when a rule runs. A rule sees the findings of earlier stages, and those of its own stage with a lower Order.
type stage int

const (
	// The rules of stage 0 find causes. Those of unexplained report only what no cause accounts for.
	unexplained stage = iota + 1
	// The findings of newMachines and breaksLater never explain a pool that is stuck now, so they cannot hide its cause.
	newMachines
	breaksLater
	// The rules of beforeUpgrade run only for upgrade check.
	beforeUpgrade
)

// registered is sorted by Order.
var registered []rule

func register(rules ...rule) []rule { //nolint:unparam // Without a result, a file could not call it at the top level.
	registered = append(registered, rules...)
	slices.SortFunc(registered, func(a, b rule) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID)) })
	return rules
}

func rulesBy(key func(rule) int) []rule {
	return slices.SortedStableFunc(slices.Values(registered), func(a, b rule) int { return cmp.Compare(key(a), key(b)) })
}

// Options says what counts as stuck, and whether a remedy may hold a secret.
type Options struct {
	StuckAfter  time.Duration
	ShowSecrets bool
}

// Run returns the findings, causes first, and notes on what is not a problem or cannot be judged.
func Run(facts Facts, options Options) (findings []Finding, notes []string) {
	e := examine(facts, options)
	return e.inOrder(), e.notes
}

func examine(facts Facts, options Options) *exam {
	e := &exam{Facts: facts, Options: options, members: facts.MembersByPool(), notes: []string{}, unhealthyPeers: map[*mco.PDB][]*corev1.Pod{}}
	e.degraded, e.backedOut = degradedByCause(e), map[*Finding]bool{}
	for _, r := range rulesBy(func(r rule) int { return int(r.Stage) }) {
		if r.Stage == beforeUpgrade && e.Upgrade == nil {
			break
		}
		e.id = r.ID
		if r.Explain != nil {
			explainDegraded(e, r)
		}
		if r.Find != nil {
			r.Find(e)
		}
	}
	nameRefusers(e)
	nameQuoted(e)
	warnOfEtcd(e)
	foldEffects(e)
	noteUnusedConfigs(e)
	noteShadowedSettings(e)
	showJobs(e)
	return e
}

func (e *exam) inOrder() []Finding {
	findings := []Finding{}
	for _, r := range registered {
		for _, f := range e.findingsOf(r.ID) {
			if !e.ShowSecrets {
				f.withholdSecrets()
			}
			findings = append(findings, *f)
		}
	}
	return findings
}

// pattern compiles on first use, since every command would pay for it at start-up.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// volatile is what differs between nodes that fail alike: hashes, times, addresses and temporary names.
var volatile = pattern(`[0-9a-f]{32,}|[0-9][0-9.:TZ-]*`)

// gist is the same for all nodes or pools that fail alike.
func gist(message, name string) string {
	return volatile().ReplaceAllString(mco.Anonymous(mco.PlainReason(message), name), "")
}

// saying is a Match for a reason that holds one of the texts.
func saying(texts ...string) func(*exam, mco.Node, string) (string, bool) {
	return func(_ *exam, _ mco.Node, reason string) (string, bool) { return "", containsAny(reason, texts...) }
}

// captured is what the groups of a pattern match, or "".
func captured(pattern func() *regexp.Regexp, text string) string {
	if match := pattern().FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}

// causeOf finds the rule for a Degraded node. Nodes with the same id and subject share a finding.
func causeOf(e *exam, node mco.Node) (id, subject string) {
	reason := wholeReason(e, node)
	for _, r := range rulesBy(func(r rule) int { return r.MatchOrder }) {
		if r.Match == nil {
			continue
		}
		if subject, ok := r.Match(e, node, reason); ok {
			return r.ID, subject
		}
	}
	switch known := nodeError(reason); {
	case node.State() == ondisk.StateUnreconcilable:
		return unreconcilable, gist(reason, node.Name)
	case known.finding == nodeUpdateFailed:
		return known.finding, known.cause
	case known.finding != "" && known.finding != noFinding:
		return known.finding, ""
	}
	return unknownReason, gist(node.Reason(), node.Name)
}

// wholeReason adds what the node's reason leaves to its daemon's log.
func wholeReason(e *exam, node mco.Node) string {
	return strings.TrimSuffix(mco.PlainReason(node.Reason())+": "+hiddenCause(e, node), ": ")
}

func degradedByCause(e *exam) map[string]map[string][]mco.Node {
	byCause := map[string]map[string][]mco.Node{}
	for _, node := range append(e.NodesWhere(mco.Node.Degraded), standIns(e)...) {
		node = withReason(e, node)
		id, subject := causeOf(e, node)
		if byCause[id] == nil {
			byCause[id] = map[string][]mco.Node{}
		}
		byCause[id][subject] = append(byCause[id][subject], node)
	}
	return byCause
}

func explainDegraded(e *exam, r rule) {
	for subject, nodes := range sorted(e.degraded[r.ID]) {
		earlier := len(e.findings)
		r.Explain(e, subject, nodes)
		for _, f := range e.findings[earlier:] {
			named := mco.Filter(nodes, func(n mco.Node) bool { return f.names("node", n.Name) })
			if hidden := hiddenCause(e, nodes[0]); hidden != "" {
				f.show("the daemon's log says: %s", hidden)
			}
			if rhel := mco.Filter(named, mco.Node.RHEL); len(rhel) > 0 {
				f.show("the OS of %s is not CoreOS, but %s", listNodes(rhel), mco.PlainReason(rhel[0].Status.NodeInfo.OSImage))
			}
			warnOfNoRetarget(e, f, named)
			showDisks(e, f, named, otherConfigOnDisk)
			showWaiting(e, f, named)
		}
	}
}

// showReasons quotes each reason once, however many nodes give it.
func showReasons(f *Finding, nodes []mco.Node) {
	for _, alike := range groupBy(mco.Filter(nodes, mco.Node.Degraded), func(n mco.Node) []string { return []string{gist(n.Reason(), n.Name)} }) {
		first, others := alike[0], ""
		if len(alike) > 1 {
			others = ", like " + mco.Count(len(alike)-1, "other") + ","
		}
		f.show("%s%s is %s: %s", first.Name, others, first.State(), cmp.Or(mco.PlainReason(first.Reason()), "(it gives no reason)"))
	}
}

// showDisks adds what --nodes read, each fact once: the files that differ, and what more says of a disk.
func showDisks(e *exam, f *Finding, nodes []mco.Node, more func(mco.Node, Disk) []string) {
	facts := func(node mco.Node) []string {
		facts := more(node, e.Disks[node.Name])
		for _, difference := range e.Disks[node.Name].Differences {
			facts = append(facts, difference.Path+" differs ("+string(difference.Kind)+")")
		}
		return facts
	}
	for fact, holders := range groupBy(nodes, facts) {
		f.show("on the disk of %s, %s", who(holders), fact)
	}
}

func otherConfigOnDisk(node mco.Node, disk Disk) []string {
	if disk.Current == "" || disk.Current == node.Current() {
		return nil
	}
	return []string{"the daemon uses " + disk.Current + ", which is not what the annotation says"}
}
