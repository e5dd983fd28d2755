package rules

import (
	"cmp"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "backup-file-failed", Order: 95, MatchOrder: 125, Match: matchFailedBackup, Explain: explainFailedBackup,
	Meaning: "The daemon cannot make, restore or remove its own backup of a file, in `orig` or `noorig` of `/etc/machine-config-daemon`.",
	Remedy:  "Lists those backups on the node.",
})

var backupPath = pattern(`/etc/machine-config-daemon/(?:no)?orig(?:/[^\s"':’]*)?`)

// matchFailedBackup leaves a disk that is full, broken or read-only to the finding that shows it.
func matchFailedBackup(_ *exam, _ mco.Node, reason string) (path string, ok bool) {
	path = backupPath().FindString(reason)
	return path, (path != "" || containsAny(reason, "orig file", "orig parent dir")) && !diskFails(reason) &&
		!diskFull(reason) && !strings.Contains(strings.ToLower(reason), "read-only file system")
}

func explainFailedBackup(e *exam, path string, nodes []mco.Node) {
	f := e.reportDegraded(nodes, "The daemon on %s fails on its own backup of a file, %s", who(nodes), cmp.Or(path, "in /etc/machine-config-daemon"))
	switch reason := strings.ToLower(wholeReason(e, nodes[0])); {
	case containsAny(reason, "dangling symlink", "are the same file"):
		f.Summary += ", where a link from an earlier update is in the way"
		f.advise("Move that link out of /etc/machine-config-daemon on the node.")
	case containsAny(reason, "permission denied", "operation not permitted"):
		f.advise("The daemon is root, so look for an immutable flag or a wrong SELinux label on the backup and on the file itself.")
	default:
		f.advise("Compare the backup with the file itself on the node. Move aside what is in the way; /usr/etc has the OS's version of a file in /etc.")
	}
	f.advise("The daemon then retries by itself. No MachineConfig needs to change, and until then a reset would fail in the same way.")
	f.run(onNode(e, nodes[0], advice.Local("ls -lRa /etc/machine-config-daemon")))
	f.run(daemonLog(e, nodes[0]))
}
