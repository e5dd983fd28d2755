package rules

import (
	"slices"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const kubeletSkew = "kubelet-skew"

var _ = register(rule{
	ID: kubeletSkew, Order: 470, Stage: beforeUpgrade, Find: findKubeletSkew,
	Meaning: "At some hop, kubelets would be further behind the control plane than that release allows, so the hop is refused.",
	Remedy:  "Shows the kubelets' versions.",
	Details: "A kubelet may be one minor version behind 4.odd, 5.0 and 5.3, two behind 4.even, 5.1 and 5.4, and three behind 5.2 and 5.5. " +
		"Nodes are taken to follow each hop, unless their pool is paused, a MachineConfig sets their OS image, they run RHEL or they are in no pool.",
})

// whyKubeletsStay is "" for the nodes of a pool that follow each hop.
func whyKubeletsStay(e *exam, pool *mco.Pool) string {
	if pool == nil {
		return "they are in no pool"
	} else if pin := osPinOf(e, pool); pin != nil {
		return "machineconfig/" + pin.Name + " sets their OS image"
	} else if pool.Spec.Paused {
		return "pool/" + pool.Name + " is paused"
	}
	return ""
}

func findKubeletSkew(e *exam) {
	type lag struct {
		hop     mco.Minor
		kubelet int
		why     string
	}
	var lags []lag
	var unknown []mco.Node
	nodes := map[lag][]mco.Node{}
	for _, pool := range append(slices.Clone(e.Pools), nil) {
		poolStays := whyKubeletsStay(e, pool)
		for _, node := range e.members[pool] {
			found := lag{kubelet: node.KubeletMinor(), why: poolStays}
			switch {
			case node.RHEL():
				found.why = "they run RHEL, whose kubelet the operator does not update"
			case node.Windows() || !e.Captured.Pools:
				found.why = ""
			}
			if found.kubelet == 0 {
				release := mco.MinorOf(e.ReleaseOf(node.Current()))
				if release == (mco.Minor{}) {
					unknown = append(unknown, node)
					continue
				}
				found.kubelet = release.Kubernetes()
			}
			// In an upgrade that is under way, a node that follows will have caught up before the next hop.
			if found.why == "" && e.upgrading() {
				continue
			}
			if found.hop = refusedHop(e.Upgrade.Hops, found.kubelet, found.why != ""); found.hop != (mco.Minor{}) {
				lags, nodes[found] = appendNew(lags, found), append(nodes[found], node)
			}
		}
	}
	if len(unknown) > 0 && len(e.Upgrade.Hops) > 0 {
		e.cannotCheck("the kubelet skew of %s, whose version is not known", listNodes(unknown))
	}
	for _, found := range lags {
		f := e.reportImpact(Blocks, nodes[found], "The hop to %s would be refused, for the old kubelet of %s", found.hop, who(nodes[found]))
		f.show("%s would be on Kubernetes 1.%d, and the control plane on 1.%d, which allows a lag of %d",
			listNodes(nodes[found]), found.kubelet, found.hop.Kubernetes(), found.hop.AllowedLag())
		if found.why != "" {
			f.show("they stay behind, since %s", found.why)
		}
		f.advise("Bring these nodes to the control plane's release before that hop.")
		if legs := legsOf(e.Upgrade.Hops); e.Upgrade.ControlPlaneOnly && len(legs) > 1 {
			f.advise("The sequence does that for paused pools at each EUS release, so check the way to the first, with --to %s.", legs[0][len(legs[0])-1])
		}
		f.run(e.Advice.Kube("get nodes -o wide"))
	}
}

// refusedHop is the first that the kubelet is too old for, or the zero value. A kubelet that does not stay can only be so for the first.
func refusedHop(hops []mco.Minor, kubelet int, stays bool) mco.Minor {
	for i, hop := range hops {
		if (i == 0 || stays) && hop.Kubernetes()-kubelet > hop.AllowedLag() {
			return hop
		}
	}
	return mco.Minor{}
}
