package effects

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Sparing is a node disruption policy under which a change needs no reboot.
type Sparing struct {
	Pools []string `json:"pools"` // The pools that would no longer reboot.
	// Manifest is the MachineConfiguration in YAML, with the rules that the cluster has already.
	Manifest string `json:"manifest"`
	// Unknown lists the files of which no reader is known. Their rule has the action None, so it restarts nothing.
	Unknown []string `json:"unknown"`
}

type specAction = operatorv1.NodeDisruptionPolicySpecAction

func restart(unit string) specAction {
	return specAction{Type: operatorv1.RestartSpecAction, Restart: &operatorv1.RestartService{ServiceName: operatorv1.NodeDisruptionPolicyServiceName(unit)}}
}

var noAction = []specAction{{Type: operatorv1.NoneSpecAction}}

// readers says what makes a change to a file or folder take effect. Without actions, that is only a boot, as far as we know.
var readers = []struct {
	paths   string
	actions []specAction
}{
	{"/etc/chrony.conf /etc/chrony.d /etc/chrony.keys /etc/sysconfig/chronyd", []specAction{restart("chronyd.service")}},
	{"/etc/ssh/sshd_config /etc/ssh/sshd_config.d", []specAction{restart("sshd.service")}},
	{"/etc/systemd/journald.conf /etc/systemd/journald.conf.d", []specAction{restart("systemd-journald.service")}},
	{"/etc/sysctl.conf /etc/sysctl.d", []specAction{restart("systemd-sysctl.service")}},
	{"/etc/pki/ca-trust/source", []specAction{restart("coreos-update-ca-trust.service"), restart("crio.service")}},
	{"/etc/sudoers /etc/sudoers.d /etc/motd /etc/motd.d /etc/issue /etc/issue.d /etc/profile.d /etc/logrotate.d", noAction},
	{`/etc/kubernetes /etc/openshift /etc/crio /etc/containers /etc/systemd /etc/NetworkManager /etc/nmstate /etc/sysconfig /etc/udev /etc/mco
		/etc/modprobe.d /etc/modules-load.d /etc/tmpfiles.d /etc/selinux /etc/audit /etc/crypto-policies /etc/fstab /etc/crypttab /etc/hostname
		/etc/multipath /etc/multipath.conf /etc/iscsi /etc/kdump.conf /etc/node-sizing-enabled.env /var/lib/kubelet`, nil},
}

func actionsFor(file string) (actions []specAction, known bool) {
	for _, reader := range readers {
		if slices.ContainsFunc(strings.Fields(reader.paths), func(path string) bool { return lint.Within(file, path) }) {
			return reader.actions, true
		}
	}
	return noAction, false
}

// maxRules is what the API server takes, of files and of units.
const maxRules = 50

// sparingOf is nil unless the cluster's own rules are known, since an apply replaces them.
func sparingOf(f *previewer, pools []Pool) *Sparing {
	editsPolicy := slices.ContainsFunc(f.proposal.edits, func(e mco.Edit) bool { return e.Kind == mco.KindMachineConfiguration })
	if f.Policy == nil || f.OwnPolicy == nil || editsPolicy || f.proposal.movesNodes() || mco.ReleaseBefore(f.release(), "4.17") {
		return nil
	}
	sparing, policy := &Sparing{Unknown: []string{}}, f.OwnPolicy.DeepCopy()
	for _, pool := range pools {
		if grown, unknown, spared := sparePool(f, pool, policy.DeepCopy()); spared && max(len(grown.Files), len(grown.Units)) <= maxRules {
			policy, sparing.Pools, sparing.Unknown = grown, append(sparing.Pools, pool.Name), union(sparing.Unknown, unknown)
		}
	}
	if len(sparing.Pools) == 0 {
		return nil
	}
	// Both hold only what came from JSON.
	tree, _ := mco.As[any](policy)
	spec, _ := yaml.Marshal(map[string]any{"spec": map[string]any{"nodeDisruptionPolicy": mco.WithoutBlanks(*tree)}})
	sparing.Manifest = fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: cluster\n%s", operatorv1.GroupVersion, mco.KindMachineConfiguration, spec)
	return sparing
}

// sparePool adds a rule for each cause of the pool's reboot. A rule of the admin's that asks for a reboot is meant, and stays.
func sparePool(f *previewer, pool Pool, policy *operatorv1.NodeDisruptionPolicyConfig) (_ *operatorv1.NodeDisruptionPolicyConfig, unknown []string, _ bool) {
	changesOS := slices.ContainsFunc(pool.Changes, func(c diff.Change) bool {
		return c.Kind == diff.Setting && c.Name != diff.SSHKeys && c.Name != diff.PasswordHash
	})
	if pool.Verdict != OK || !pool.Reboot || !pool.Exact || len(pool.Failures) > 0 || changesOS || rebootsForImage(f, pool) {
		return nil, nil, false
	}
	changes := ignition.Changes{Files: pool.Files, Units: pool.Units}
	causes := mco.WithoutRule(changes, *f.Policy)
	for _, name := range causes.Files {
		actions, known := actionsFor(name)
		if actions == nil || isOperators(f, pool, name) && !known {
			return nil, nil, false
		} else if !known {
			unknown = append(unknown, name)
		}
		if !slices.ContainsFunc(policy.Files, func(rule operatorv1.NodeDisruptionPolicySpecFile) bool { return rule.Path == name }) {
			policy.Files = append(policy.Files, operatorv1.NodeDisruptionPolicySpecFile{Path: name, Actions: actions})
		}
	}
	for _, name := range causes.Units {
		if !restartsSafely(f, pool, name) {
			return nil, nil, false
		} else if !slices.ContainsFunc(policy.Units, func(rule operatorv1.NodeDisruptionPolicySpecUnit) bool { return string(rule.Name) == name }) {
			policy.Units = append(policy.Units, operatorv1.NodeDisruptionPolicySpecUnit{
				Name: operatorv1.NodeDisruptionPolicyServiceName(name), Actions: []specAction{{Type: operatorv1.DaemonReloadSpecAction}, restart(name)},
			})
		}
	}
	changes.Passwd = slices.ContainsFunc(pool.Changes, func(c diff.Change) bool { return c.Kind == diff.Setting })
	return policy, unknown, len(causes.Files)+len(causes.Units) > 0 && !mco.Reboots(changes, mco.ChangePolicy(f.Policy, *f.OwnPolicy, *policy, f.release()))
}

// rebootsForImage reports a reboot that no policy spares: into another image, or before 4.20 for any change to a layered node.
func rebootsForImage(f *previewer, pool Pool) bool {
	members := f.members[f.next.Pool(pool.Name)]
	if !f.Layered(pool.Name, members...) {
		return f.LayeredUnread
	}
	image := f.ImageOf(f.Pool(pool.Name))
	editsOSConfig := slices.ContainsFunc(f.proposal.edits, func(e mco.Edit) bool { return e.Kind == mco.KindOSConfig && e.Alters() })
	return pool.Build || editsOSConfig || !image.Ready() || mco.MayBeBefore(f.release(), "4.20") ||
		slices.ContainsFunc(members, func(n mco.Node) bool { return image.Differs(n.Image()) })
}

// isOperators reports a file or unit of the operator's own configs.
func isOperators(f *previewer, pool Pool, name string) bool {
	generated := mco.Filter(mco.SourcesOf(f.next.Pool(pool.Name), f.after), (*mco.Config).Generated)
	return slices.ContainsFunc(diff.Outline(generated, mco.RenderRulesOf(f.release())), func(o diff.Ownership) bool { return o.Name == name })
}

// restartsSafely is true only of a service or timer that the admin has written and enabled. A restart would start any other, or fail.
func restartsSafely(f *previewer, pool Pool, name string) bool {
	if isOperators(f, pool, name) || slices.Contains(ondisk.VitalUnits, name) || (!strings.HasSuffix(name, ".service") && !strings.HasSuffix(name, ".timer")) {
		return false
	}
	var merged ignition.Unit
	for _, source := range mco.InMergeOrder(mco.SourcesOf(f.next.Pool(pool.Name), f.after), mco.RenderRulesOf(f.release())) {
		for _, unit := range lint.ParsedOrEmpty(source).Units() {
			if unit.Name == name {
				merged.Contents = cmp.Or(unit.Contents, merged.Contents)
				merged.Enabled, merged.Mask = cmp.Or(unit.Enabled, merged.Enabled), cmp.Or(unit.Mask, merged.Mask)
			}
		}
	}
	// A unit that has to come before another is for a boot.
	forBoot := strings.Contains(merged.Contents, "Before=") || strings.Contains(merged.Contents, "RequiredBy=")
	return merged.Contents != "" && !forBoot && *cmp.Or(merged.Enabled, new(false)) && !*cmp.Or(merged.Mask, new(false))
}
