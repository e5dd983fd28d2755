package mco

import (
	"cmp"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Action is one thing that the daemon does after writing a config.
type Action = operatorv1.NodeDisruptionPolicyStatusAction

// Disruption is what a node goes through to get from one config to another.
type Disruption struct {
	ignition.Changes
	Reboot, Drain bool
	Actions       []Action
	Causes        []Cause
}

// Cause is one change and what it alone would make a node do.
type Cause struct {
	// Subject is a path, a unit, a field of the spec, or SSHKeysSubject.
	Subject string
	Actions []Action
}

// SSHKeysSubject stands for the keys and password of user core.
const SSHKeysSubject = "passwd"

var reboot = []Action{{Type: operatorv1.RebootStatusAction}}

// DisruptionOf applies the cluster's node disruption policy to a change.
func DisruptionOf(old, next *Config, policy Policy) (Disruption, error) {
	before, after, err := parseBoth(old, next)
	if err != nil {
		return Disruption{}, err
	}
	d := Disruption{Changes: ignition.Compare(before, after)}
	d.Causes = append(osCauses(old, next), policyCauses(d.Changes, policy)...)
	var actions []Action
	for _, cause := range d.Causes {
		actions = append(actions, cause.Actions...)
	}
	has := func(kind operatorv1.NodeDisruptionPolicyStatusActionType) bool {
		return slices.ContainsFunc(actions, func(a Action) bool { return a.Type == kind })
	}
	if has(operatorv1.RebootStatusAction) {
		d.Reboot, d.Drain, d.Actions = true, true, slices.Clone(reboot)
		return d, nil
	}
	d.Drain = has(operatorv1.DrainStatusAction)
	if !d.Drain && has(operatorv1.SpecialStatusAction) {
		additive, err := registriesOnlyGrow(before, after)
		if err != nil {
			return Disruption{}, err
		}
		d.Drain = !additive
	}
	d.Actions = slices.DeleteFunc(actions, func(a Action) bool { return a.Type == operatorv1.NoneStatusAction })
	if len(d.Actions) == 0 {
		d.Actions = []Action{{Type: operatorv1.NoneStatusAction}}
	}
	return d, nil
}

// osCauses lists the changes that reboot under any policy.
func osCauses(old, next *Config) []Cause {
	a, b := old.Spec, next.Spec
	var causes []Cause
	note := func(field string, changed bool) {
		if changed {
			causes = append(causes, Cause{field, reboot})
		}
	}
	note("osImageURL", a.OSImageURL != b.OSImageURL)
	note("fips", a.FIPS != b.FIPS)
	note("kernelType", cmp.Or(a.KernelType, defaultKernel) != cmp.Or(b.KernelType, defaultKernel))
	note("kernelArguments", !slices.Equal(a.KernelArguments, b.KernelArguments))
	note("extensions", !slices.Equal(a.Extensions, b.Extensions))
	return causes
}

func policyCauses(changes ignition.Changes, policy Policy) []Cause {
	var causes []Cause
	for _, file := range changes.Files {
		closest := operatorv1.NodeDisruptionPolicyStatusFile{Actions: reboot}
		for _, rule := range policy.Files {
			covers := file == rule.Path || strings.HasPrefix(file, strings.TrimSuffix(rule.Path, "/")+"/")
			if covers && len(rule.Path) > len(closest.Path) {
				closest = rule
			}
		}
		causes = append(causes, Cause{file, closest.Actions})
	}
	for _, unit := range changes.Units {
		cause := Cause{unit, reboot}
		if rule := slices.IndexFunc(policy.Units, func(r operatorv1.NodeDisruptionPolicyStatusUnit) bool { return string(r.Name) == unit }); rule >= 0 {
			cause.Actions = policy.Units[rule].Actions
		}
		causes = append(causes, cause)
	}
	if changes.Passwd {
		causes = append(causes, Cause{SSHKeysSubject, policy.SSHKey.Actions})
	}
	return causes
}

// Policy says what a node does after each kind of change.
type Policy = operatorv1.NodeDisruptionPolicyClusterStatus

// BuiltInPolicy is what a release does where no MachineConfiguration says.
func BuiltInPolicy(release string) Policy {
	none := []Action{{Type: operatorv1.NoneStatusAction}}
	reload := []Action{{Type: operatorv1.ReloadStatusAction, Reload: &operatorv1.ReloadService{ServiceName: "crio.service"}}}
	restart := []Action{{Type: operatorv1.RestartStatusAction, Restart: &operatorv1.RestartService{ServiceName: "crio.service"}}}
	policy := Policy{SSHKey: operatorv1.NodeDisruptionPolicyStatusSSHKey{Actions: none}}
	for _, rule := range []struct {
		since, path string
		actions     []Action
	}{
		{"4.0", ondisk.PullSecretPath, none},
		{"4.0", ondisk.KubeletCAPath, none},
		{"4.0", "/etc/containers/registries.conf", []Action{{Type: operatorv1.SpecialStatusAction}}},
		{"4.0", "/etc/containers/policy.json", reload},
		{"4.0", "/etc/machine-config-daemon/no-reboot/containers-gpg.pub", reload},
		{"4.14", "/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt", restart},
		{"4.16", "/etc/containers/registries.d", reload},
		{"4.16", "/etc/nmstate/openshift", none},
	} {
		if !ReleaseBefore(release, rule.since) {
			policy.Files = append(policy.Files, operatorv1.NodeDisruptionPolicyStatusFile{Path: rule.path, Actions: rule.actions})
		}
	}
	return policy
}

// ChangePolicy gives the policy in force once the user's part of it has changed. The one in force now is nil if it is not known.
func ChangePolicy(inForce *Policy, was, wanted operatorv1.NodeDisruptionPolicyConfig, release string) Policy {
	builtIn := BuiltInPolicy(release)
	// The user's rules have the fields of those in force.
	dropped, _ := As[Policy](was)
	next, _ := As[Policy](wanted)
	if len(next.SSHKey.Actions) == 0 {
		next.SSHKey = builtIn.SSHKey
	}
	present := cmp.Or(inForce, &builtIn)
	next.Files = withDefaults(next.Files, dropped.Files, present.Files, builtIn.Files,
		func(r operatorv1.NodeDisruptionPolicyStatusFile) string { return r.Path })
	next.Units = withDefaults(next.Units, dropped.Units, present.Units, nil, func(r operatorv1.NodeDisruptionPolicyStatusUnit) string { return string(r.Name) })
	return *next
}

// withDefaults adds the operator's own rules: those in force that are not the user's or, where one of the user's hid them, those that we know.
func withDefaults[Rule any](rules, dropped, inForce, builtIn []Rule, key func(Rule) string) []Rule {
	covers := func(list []Rule, rule Rule) bool {
		return slices.ContainsFunc(list, func(other Rule) bool { return key(other) == key(rule) })
	}
	wasUsers := func(rule Rule) bool { return covers(dropped, rule) }
	for _, rule := range slices.Concat(slices.DeleteFunc(slices.Clone(inForce), wasUsers), Filter(builtIn, wasUsers)) {
		if !covers(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// ActionName spells an action as Type or Type:service.
func ActionName(action Action) string {
	switch {
	case action.Reload != nil:
		return string(action.Type) + ":" + string(action.Reload.ServiceName)
	case action.Restart != nil:
		return string(action.Type) + ":" + string(action.Restart.ServiceName)
	}
	return string(action.Type)
}
