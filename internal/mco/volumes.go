package mco

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Volume is a PersistentVolume.
type Volume struct {
	*corev1.PersistentVolume
	// UsedOn names the nodes whose pods use it. It is only needed if the volume is Unpinned.
	UsedOn []string
}

// Bound includes a volume whose binding is under way.
func (v Volume) Bound() bool {
	return v.Spec.ClaimRef != nil && v.Status.Phase != corev1.VolumeReleased && v.Status.Phase != corev1.VolumeFailed
}

// Unpinned reports a folder of a node that does not say which node.
func (v Volume) Unpinned() bool { return v.Spec.HostPath != nil && v.affinity() == nil }

func (v Volume) affinity() *corev1.NodeSelector {
	if v.Spec.NodeAffinity == nil {
		return nil
	}
	return v.Spec.NodeAffinity.Required
}

func (v Volume) String() string {
	return fmt.Sprintf("pv/%s (claim %s/%s)", v.Name, v.Spec.ClaimRef.Namespace, v.Spec.ClaimRef.Name)
}

// Deletion is the replacement of some nodes' machines by new ones.
type Deletion struct {
	Nodes []Node
	// OtherZone is set if the new machines are in another zone than the old.
	OtherZone bool
}

// AdmitDeletion fails, naming the volumes, if a bound one is on the disks
// of these nodes, or if no node would be left from which pods can use it.
func (s *Snapshot) AdmitDeletion(deletion Deletion, volumes []Volume) error {
	volumes = Filter(volumes, Volume.Bound)
	reach := make([]func(Node) bool, len(volumes))
	for i, volume := range volumes {
		var err error
		if reach[i], err = volume.reach(); err != nil {
			return fmt.Errorf("the node affinity of %s is not valid, so it is not known which nodes it needs: %w", volume, err)
		}
	}
	staying := s.NodesWhere(func(n Node) bool { return n.Ready() && !n.Windows() && !contains(deletion.Nodes, n) })
	var problems []string
	// Every node of a zone reaches its volumes, and each is named once.
	named := map[string]bool{}
	for _, node := range deletion.Nodes {
		sameZone := s.successor(node)
		otherZone := withoutZone(sameZone)
		heirs := Filter(staying, func(other Node) bool { return takesPodsOf(other, node) })
		var lost, stranded []string
		for i, volume := range volumes {
			switch reaches := reach[i]; {
			case !reaches(node):
			case volume.Spec.Local != nil || volume.Spec.HostPath != nil:
				lost = append(lost, volume.String())
			case reaches(sameZone) && (!deletion.OtherZone || reaches(otherZone) || named[volume.Name]):
			case slices.ContainsFunc(heirs, reaches):
			case !reaches(sameZone):
				lost = append(lost, volume.String())
			default:
				stranded = append(stranded, volume.String())
				named[volume.Name] = true
			}
		}
		if len(lost) > 0 {
			problems = append(problems, fmt.Sprintf("deleting the machine of %s would lose its local volumes: %s", node.Name, strings.Join(lost, ", ")))
		}
		if len(stranded) > 0 {
			problems = append(problems, fmt.Sprintf("%s would be replaced in another zone, which leaves no node for the pods that use %s",
				node.Name, strings.Join(stranded, ", ")))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s\nMove the data and delete those claims first", strings.Join(problems, "\n"))
}

// reach tells the nodes to which the volume is tied. It is false of all for one that is tied to none.
func (v Volume) reach() (func(Node) bool, error) {
	if v.affinity() == nil {
		return func(n Node) bool { return v.Unpinned() && slices.Contains(v.UsedOn, n.Name) }, nil
	}
	selector, err := nodeaffinity.NewNodeSelector(v.affinity())
	return func(n Node) bool { return selector.Match(n.Node) }, err
}

// successor stands for the node of a new machine in the same place. It lacks the labels that
// only the old node has, such as those by which a CSI driver ties a volume to a node's disks.
func (s *Snapshot) successor(node Node) Node {
	labels := maps.Clone(node.Labels)
	maps.DeleteFunc(labels, func(key, value string) bool {
		shared := slices.ContainsFunc(s.Nodes, func(other Node) bool {
			theirs, found := other.Labels[key]
			return found && theirs == value && other.Name != node.Name
		})
		return !shared && !namesZone(key) && !strings.HasSuffix(key, "region")
	})
	return Node{&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "(new)", Labels: labels}}}
}

func withoutZone(node Node) Node {
	moved := Node{node.DeepCopy()}
	maps.DeleteFunc(moved.Labels, func(key, _ string) bool { return namesZone(key) })
	return moved
}

// namesZone knows the keys of CSI drivers too, such as topology.ebs.csi.aws.com/zone.
func namesZone(key string) bool {
	return strings.HasSuffix(key, "zone") || strings.HasSuffix(key, "zone-id")
}

// takesPodsOf is false if other has a lasting taint that the node's pods had no need to tolerate.
func takesPodsOf(other, node Node) bool {
	return !slices.ContainsFunc(other.Spec.Taints, func(taint corev1.Taint) bool {
		passing := taint.Effect == corev1.TaintEffectPreferNoSchedule || strings.HasPrefix(taint.Key, "node.kubernetes.io/")
		return !passing && !slices.ContainsFunc(node.Spec.Taints, func(own corev1.Taint) bool { return own.MatchTaint(&taint) })
	})
}
