package mco

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// Minor is a minor release of OpenShift, such as 4.18. The zero value is one that is not known.
type Minor struct{ Major, Minor int }

// lastOf4 is the last release 4, which has the Kubernetes of 5.0.
const lastOf4 = 23

// MinorOf reads a version such as 4.18 or 4.18.3, and gives the zero value for any other text.
func MinorOf(release string) Minor {
	parsed, err := version.ParseGeneric(release)
	if err != nil || parsed.Minor() > 99 || (parsed.Major() != 5 && (parsed.Major() != 4 || parsed.Minor() > lastOf4)) {
		return Minor{}
	}
	return Minor{int(parsed.Major()), int(parsed.Minor())}
}

func (m Minor) String() string { return fmt.Sprintf("%d.%d", m.Major, m.Minor) }

// Before orders releases.
func (m Minor) Before(other Minor) bool {
	return m.Major < other.Major || (m.Major == other.Major && m.Minor < other.Minor)
}

// Kubernetes is the N of the release's Kubernetes 1.N.
func (m Minor) Kubernetes() int {
	if m.Major == 4 {
		return m.Minor + 13
	}
	return lastOf4 + m.Minor + 13
}

// AllowedLag is by how many minor versions a kubelet may be behind a control plane of this release.
func (m Minor) AllowedLag() int {
	if m.Major == 4 {
		return 2 - m.Minor%2
	}
	return 1 + m.Minor%3
}

// EUS reports a release with Extended Update Support, to which the control plane may go while the other pools are paused.
func (m Minor) EUS() bool {
	if m.Major == 4 {
		return m.Minor%2 == 0 || m.Minor == lastOf4
	}
	return m.Minor%3 == 2
}

// Next is the release that follows. From 4.22 an upgrade to a release 5 goes past it.
func (m Minor) Next() Minor {
	if m == (Minor{4, lastOf4}) {
		return Minor{5, 0}
	}
	return Minor{m.Major, m.Minor + 1}
}

// HopsTo lists the releases that an upgrade goes through, the target included. It is empty within one minor release.
func (m Minor) HopsTo(target Minor) (hops []Minor) {
	for m.Before(target) {
		if m = m.Next(); m != (Minor{4, lastOf4}) || m == target {
			hops = append(hops, m)
		}
	}
	return hops
}

// KubeletMinor is the N of the node's kubelet 1.N, or 0 if the node does not say.
func (n Node) KubeletMinor() int {
	parsed, err := version.ParseGeneric(n.Status.NodeInfo.KubeletVersion)
	if err != nil {
		return 0
	}
	return int(parsed.Minor())
}

// OnOtherRelease lists those of the nodes whose config is known to be of another release than this one.
func (s *Snapshot) OnOtherRelease(nodes []Node, release string) []Node {
	releases := map[string]string{}
	return Filter(nodes, func(n Node) bool {
		if _, known := releases[n.Current()]; !known {
			releases[n.Current()] = s.ReleaseOf(n.Current())
		}
		return release != "" && releases[n.Current()] != "" && releases[n.Current()] != release
	})
}
