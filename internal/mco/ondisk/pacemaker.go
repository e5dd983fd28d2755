package ondisk

import "errors"

// CorosyncConfigPath is written when the etcd operator hands the kubelet of a
// two-node cluster with fencing to pacemaker. It then disables the unit.
const CorosyncConfigPath = "/etc/corosync/corosync.conf"

// PacemakerStarts reports a unit whose enablement is up to pacemaker and its tools, whatever the config says.
func (d Disk) PacemakerStarts(unit string) bool {
	return d.Pacemaker && (unit == KubeletUnit || unit == "corosync.service" || unit == "pacemaker.service")
}

// LeftToPacemaker reports a kubelet that is disabled for that reason.
func (d Disk) LeftToPacemaker() bool { return d.Pacemaker && d.Units[KubeletUnit] == "disabled" }

// RestartProblem says why CRI-O and the kubelet may not be stopped or restarted.
func (d Disk) RestartProblem() error {
	if !d.Pacemaker {
		return nil
	}
	return errors.New("this restarts the kubelet, which pacemaker runs here, and pacemaker fences a node whose kubelet fails to stop; " +
		"put the node in pacemaker's maintenance mode, and only then skip this check")
}
