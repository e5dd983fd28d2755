package status

import (
	"context"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Upgrade is one that is under way, or that has completed and left nodes on an older release.
type Upgrade struct {
	From        string `json:"from"`        // The last version that was completed before it, or "" if that is not known.
	To          string `json:"to"`          // The cluster's desired version.
	Progressing bool   `json:"progressing"` // False once the control plane has finished.
	// Since is when it began. It is left out if that is not known.
	Since time.Time `json:"since,omitzero"`
	// Behind counts, by pool, the nodes that are still on an older release.
	Behind map[string]int `json:"behind"`
}

// releases is what the facts know of an upgrade.
type releases struct {
	version *configv1.ClusterVersion
	// configs has the headers of the configs, if an upgrade may be unfinished.
	configs mco.Snapshot
	gaps    []cluster.Gap
}

// readReleases asks for the configs only if a pool is behind or the cluster is upgrading. The version has been read, or has failed with unread.
func readReleases(ctx context.Context, c *cluster.Cluster, pools []*mco.Pool, version *configv1.ClusterVersion, unread error) (r releases) {
	behind := slices.ContainsFunc(pools, func(p *mco.Pool) bool { return p.Spec.Configuration.Name != p.Status.Configuration.Name })
	if r.version = version; unread == nil && (behind || mco.Upgrading(version)) {
		r.configs.Configs, unread = c.Headers(ctx, cluster.Configs, "")
	}
	if !cluster.Absent(unread) {
		var gaps cluster.Gaps
		gaps.Note("the state of an upgrade", unread)
		r.gaps = gaps.List()
	}
	return r
}

func upgradeOf(f *facts, members map[*mco.Pool][]mco.Node, shown []Pool) *Upgrade {
	version := f.releases.version
	if version == nil {
		return nil
	}
	u := &Upgrade{To: version.Status.Desired.Version, Progressing: mco.Upgrading(version), Behind: map[string]int{}}
	for i, entry := range version.Status.History {
		if i == 0 {
			u.Since = entry.StartedTime.UTC()
		} else if u.From == "" && entry.State == configv1.CompletedUpdate {
			u.From = entry.Version
		}
	}
	for _, pool := range shown {
		old := f.releases.configs.OnOtherRelease(members[f.Pool(pool.Name)], u.To)
		// A target of another release after the upgrade is no sign of one.
		if len(old) > 0 && (u.Progressing || f.releases.configs.ReleaseOf(pool.Target) == u.To) {
			u.Behind[pool.Name] = len(old)
		}
	}
	if !u.Progressing && len(u.Behind) == 0 {
		return nil
	}
	return u
}
