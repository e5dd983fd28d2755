package reset

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/state"
)

// past is what the rollouts' records say of one node's configs.
type past struct {
	// before gives, for each config that a rollout led to, the one that it started from.
	before map[string]evidence
	// rejected says why a config is nothing to go back to.
	rejected map[string]string
}

type evidence struct{ config, why string }

// previousConfig is the rendered config before the one that a node is told to be on, with the evidence.
// A config's age is no evidence: one that failed and was undone stays, and is newer than the good one before it.
func previousConfig(s *mco.Snapshot, node mco.Node, pool *mco.Pool, history []state.Rollout) (name, why string, err error) {
	known := pastOf(node.Name, pool.Name, history)
	found := known.before[node.Desired()]
	switch last := pool.Status.Configuration.Name; {
	case node.Current() != node.Desired() && advice.IsName(node.Current()):
		found = evidence{node.Current(), "the config that the node last finished"}
	case last != "" && last != node.Desired() && node.Desired() == pool.Spec.Configuration.Name:
		found = evidence{last, "the config that the pool last finished"}
	}
	problem := "nothing records which config " + node.Name + " had before " + mco.NameOrDamaged(node.Desired())
	if reason := known.rejected[found.config]; reason != "" {
		problem = fmt.Sprintf("%s is %s, but %s", found.config, found.why, reason)
	} else if found.config != "" {
		return found.config, found.why, nil
	}
	lines := candidates(s, node, pool, known)
	if len(lines) == 0 {
		return "", "", fmt.Errorf("%s, and pool/%s has no other rendered config", problem, pool.Name)
	}
	return "", "", fmt.Errorf("%s; name one with --to-config. These are the other configs of pool/%s, newest first:\n%s",
		problem, pool.Name, strings.Join(lines, "\n"))
}

func pastOf(node, pool string, history []state.Rollout) past {
	known := past{before: map[string]evidence{}, rejected: map[string]string{}}
	ledTo := map[int]string{}
	for _, r := range slices.SortedFunc(slices.Values(history), func(a, b state.Rollout) int { return cmp.Compare(a.Revision, b.Revision) }) {
		if r.Verb == state.Restart || !r.Overlaps(pool) {
			continue
		}
		// A node that joined later goes by its pool.
		way := state.RolloutNode{Pool: pool}
		if i := slices.IndexFunc(r.Nodes, func(n state.RolloutNode) bool { return n.Name == node && n.Pool == pool }); i >= 0 {
			way = r.Nodes[i]
		}
		from, to := r.From(way), r.To(way)
		for _, undone := range r.Undoes {
			if config := ledTo[undone]; config != "" && config != to {
				known.rejected[config] = fmt.Sprintf("its rollout, revision %d, was undone", undone)
			}
		}
		if from == to || to == "" {
			continue
		}
		ledTo[r.Revision] = to
		if r.Verb == state.Start && !r.Pool(pool).Held {
			known.before[to] = evidence{from, fmt.Sprintf("the config from before revision %d", r.Revision)}
		}
		switch {
		case r.Phase == state.Succeeded:
			delete(known.rejected, to)
		case r.Verb == state.Start && r.Phase == state.Failed:
			known.rejected[to] = fmt.Sprintf("its rollout, revision %d, failed", r.Revision)
		case r.Verb == state.Start && r.Phase == state.Aborted:
			known.rejected[to] = fmt.Sprintf("its rollout, revision %d, was aborted", r.Revision)
		}
	}
	return known
}

func candidates(s *mco.Snapshot, node mco.Node, pool *mco.Pool, known past) (lines []string) {
	const most = 10
	var configs []metav1.ObjectMeta
	for _, config := range s.Configs {
		if mco.RenderedFor(config.Name) == pool.Name && config.Name != node.Desired() {
			configs = append(configs, config)
		}
	}
	slices.SortStableFunc(configs, func(a, b metav1.ObjectMeta) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, config := range configs[:min(len(configs), most)] {
		line := "- " + config.Name
		if !config.CreationTimestamp.IsZero() {
			line += ", created " + config.CreationTimestamp.UTC().Format(time.RFC3339)
		}
		if reason := known.rejected[config.Name]; reason != "" {
			line += " (" + reason + ")"
		}
		lines = append(lines, line)
	}
	if len(configs) > most {
		lines = append(lines, fmt.Sprintf("- %d older ones, which %s lists", len(configs)-most, s.Advice.Kube("get machineconfigs")))
	}
	return lines
}
