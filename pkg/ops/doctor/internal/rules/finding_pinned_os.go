package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

var _ = register(rule{
	ID: "os-image-overridden", Order: 285, Stage: breaksLater, Find: findOverriddenOS,
	Meaning: "A MachineConfig sets `osImageURL`, so upgrades leave the pool's OS and kubelet behind. " +
		"For `doctor` it is only a note while the kubelets are those of the release.",
	Remedy: "Shows that MachineConfig.",
})

func overridesOS(s *mco.Snapshot, pool *mco.Pool, members []mco.Node) bool {
	target, _ := s.Config(pool.Spec.Configuration.Name)
	return target.Annotations[ondisk.OSImageOverriddenKey] == "true" ||
		(!isUpdating(pool) && kubeletIsBehind(members, target.Annotations[ondisk.ReleaseVersionKey]))
}

func kubeletIsBehind(nodes []mco.Node, release string) bool {
	i, minor := slices.IndexFunc(nodes, func(n mco.Node) bool { return n.KubeletMinor() > 0 }), mco.MinorOf(release)
	return i >= 0 && minor != mco.Minor{} && nodes[i].KubeletMinor() < minor.Kubernetes()
}

// osPinOf is the admin's source that sets the pool's OS image, or nil.
func osPinOf(e *exam, pool *mco.Pool) *mco.Config {
	sources := mco.Filter(sourcesOf(e, pool), func(c *mco.Config) bool { return c.Spec.OSImageURL != "" && !c.Generated() })
	if len(sources) == 0 {
		return nil
	}
	return sources[len(sources)-1]
}

func findOverriddenOS(e *exam) {
	for _, pool := range mco.Filter(e.Pools, func(p *mco.Pool) bool { return e.Upgrade != nil || overridesOS(e.Snapshot, p, e.members[p]) }) {
		source, kubelet := osPinOf(e, pool), kubeletOf(e.members[pool])
		if source == nil || len(e.members[pool]) == 0 {
			continue
		}
		var release string
		if master := e.Pool(mco.MasterPool); master != nil && !overridesOS(e.Snapshot, master, e.members[master]) {
			release = kubeletOf(e.members[master])
		}
		current := kubelet != "" && (kubelet == release || (release == "" && !kubeletIsBehind(e.members[pool], releaseOf(e, pool))))
		if (current || e.upgrading()) && e.Upgrade == nil {
			e.note("machineconfig/%s sets the OS image of pool/%s, which an upgrade therefore leaves as it is", source.Name, pool.Name)
			continue
		}
		f := e.report(Warning, "pool/%s keeps its OS and kubelet through upgrades, since machineconfig/%s overrides osImageURL", pool.Name, source.Name)
		f.about("pool", pool.Name).about("machineconfig", source.Name).show("machineconfig/%s sets osImageURL to %s", source.Name, source.Spec.OSImageURL)
		if kubelet != "" && release != "" {
			f.show("its nodes run kubelet %s, and the masters %s", kubelet, release)
		}
		f.advise("The pool says Updated all the same. Rebuild the image on the OS of the cluster's release, or remove the override. Either reboots its nodes.")
		f.run(e.Advice.Kube("get mc {name} -o yaml", source.Name))
	}
}

// kubeletOf is the version of the first node that gives one.
func kubeletOf(nodes []mco.Node) string {
	if i := slices.IndexFunc(nodes, func(n mco.Node) bool { return n.Status.NodeInfo.KubeletVersion != "" }); i >= 0 {
		return nodes[i].Status.NodeInfo.KubeletVersion
	}
	return ""
}
