package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
)

// judge calls a cluster ok only if all its pools and nodes were read, and are updated.
func judge(result *status.Result) fleet.Verdict {
	var errors, warnings []string
	for _, pool := range result.Pools {
		text := fmt.Sprintf("pool/%s is %s, at %d/%d", pool.Name, pool.Phase, pool.Updated, pool.Total)
		switch {
		case pool.FailedTarget != "":
			errors = append(errors, "the target of pool/"+pool.Name+" has failed")
		case pool.Phase == "degraded":
			errors = append(errors, text)
		case pool.Phase != "updated":
			warnings = append(warnings, text)
		}
	}
	count := func(phase mco.Phase) int {
		return len(mco.Filter(result.Nodes, func(n status.Node) bool { return n.Phase == string(phase) && !n.Windows }))
	}
	for _, phase := range []mco.Phase{mco.PhaseDegraded, mco.PhaseNotReady, mco.PhaseCordoned, mco.PhaseUnmanaged} {
		if text := mco.Count(count(phase), "node") + " " + string(phase); count(phase) > 0 && (phase == mco.PhaseDegraded || phase == mco.PhaseNotReady) {
			errors = append(errors, text)
		} else if count(phase) > 0 {
			warnings = append(warnings, text)
		}
	}
	if result.Upgrade != nil && result.Upgrade.Progressing {
		warnings = append(warnings, "upgrading to "+cmp.Or(result.Upgrade.To, "another release"))
	}
	for _, job := range result.Jobs {
		warnings = append(warnings, job.Summary)
	}
	verdict := fleet.Verdict{State: fleet.OK, Summary: strings.Join(slices.Concat(errors, warnings), "; ")}
	blind := slices.IndexFunc(result.Unread, func(gap ops.Gap) bool {
		return slices.Contains([]string{"nodes", "machineconfigpools", "machineosconfigs", "machineosbuilds"}, gap.What)
	})
	switch {
	case len(errors) > 0:
		verdict.State = fleet.Error
	case blind >= 0:
		verdict.State, verdict.Summary = fleet.Unknown, "the "+result.Unread[blind].What+" were not read: "+result.Unread[blind].Why
	case len(warnings) > 0:
		verdict.State = fleet.Warning
	default:
		verdict.Summary = mco.Count(len(result.Pools), "pool") + " and " + mco.Count(len(result.Nodes), "node") + " are updated"
	}
	return verdict
}

func metrics(m *fleet.Metrics, result *status.Result) {
	upgrade := cmp.Or(result.Upgrade, &status.Upgrade{})
	m.Flag("upgrading", "Whether the ClusterVersion is Progressing.", upgrade.Progressing)
	for _, pool := range result.Pools {
		label := []string{"pool", pool.Name}
		m.Add("pool_nodes", "The number of the pool's nodes.", pool.Total, label...)
		m.Add("pool_updated_nodes", "How many of them are Done on its target.", pool.Updated, label...)
		m.Add("pool_updating_nodes", "How many of them are draining, updating or rebooting.", pool.Updating, label...)
		m.Add("pool_degraded_nodes", "How many of them are degraded.", pool.Degraded, label...)
		m.Add("pool_old_release_nodes", "How many of them have yet to follow an upgrade.", upgrade.Behind[pool.Name], label...)
		m.Flag("pool_degraded", "Whether the pool or a node of it is degraded.", pool.Phase == "degraded", label...)
		m.Flag("pool_paused", "Whether the pool is paused.", pool.Paused, label...)
		m.Flag("pool_target_failed", "Whether the pool's target has failed in a rollout, or was undone.", pool.FailedTarget != "", label...)
	}
	for _, node := range result.Nodes {
		m.Add("nodes", "The number of nodes in a phase.", 1, "pool", node.Pool, "phase", node.Phase)
	}
	for _, job := range result.Jobs {
		m.Add("unfinished_jobs", "The number of the plugin's own jobs that have not finished.", 1, "kind", job.Kind, "state", job.State)
	}
	m.Unread("status", result.Unread)
}
