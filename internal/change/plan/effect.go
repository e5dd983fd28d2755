package plan

import "github.com/oc-mco/oc-mco/internal/mco"

// EffectOf is what the daemon does to a node in an update, or "" if it neither drains nor reboots it.
// It drains no node of a cluster with one master.
func EffectOf(node mco.Node, disruption mco.Disruption) Effect {
	switch {
	case disruption.Reboot && node.SingleReplica():
		return RebootOnly
	case disruption.Reboot:
		return DrainAndReboot
	case disruption.Drain && !node.SingleReplica():
		return DrainOnly
	}
	return ""
}

// InUpdate describes a result of EffectOf, in words that follow "with".
func (e Effect) InUpdate() string {
	switch e {
	case RebootOnly:
		return "a reboot and no drain, since the daemon drains no node of a cluster with one master"
	case DrainAndReboot:
		return "a drain and a reboot"
	case DrainOnly:
		return "a drain and no reboot"
	}
	return "no drain or reboot"
}
