package mco

import (
	"cmp"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Action is one thing that the daemon does after writing a config.
type Action = operatorv1.NodeDisruptionPolicyStatusAction

// Disruption is what a node goes through to get from one config to another.
type Disruption struct {
	ignition.Changes
	Reboot, Drain bool
	Actions       []Action
}

// DisruptionOf applies the cluster's node disruption policy to a change.
func DisruptionOf(old, next *Config, policy operatorv1.NodeDisruptionPolicyClusterStatus) (Disruption, error) {
	before, after, err := parseBoth(old, next)
	if err != nil {
		return Disruption{}, err
	}
	d := Disruption{Changes: ignition.Compare(before, after)}
	actions := policyActions(d.Changes, policy)
	has := func(kind operatorv1.NodeDisruptionPolicyStatusActionType) bool {
		return slices.ContainsFunc(actions, func(a Action) bool { return a.Type == kind })
	}
	if osChanges(old, next) || has(operatorv1.RebootStatusAction) {
		d.Reboot, d.Drain, d.Actions = true, true, []Action{{Type: operatorv1.RebootStatusAction}}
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

func osChanges(old, next *Config) bool {
	a, b := old.Spec, next.Spec
	return a.OSImageURL != b.OSImageURL || a.FIPS != b.FIPS ||
		cmp.Or(a.KernelType, defaultKernel) != cmp.Or(b.KernelType, defaultKernel) ||
		!slices.Equal(a.KernelArguments, b.KernelArguments) || !slices.Equal(a.Extensions, b.Extensions)
}

func policyActions(changes ignition.Changes, policy operatorv1.NodeDisruptionPolicyClusterStatus) []Action {
	reboot := []Action{{Type: operatorv1.RebootStatusAction}}
	var actions []Action
	for _, file := range changes.Files {
		closest := operatorv1.NodeDisruptionPolicyStatusFile{Actions: reboot}
		for _, rule := range policy.Files {
			covers := file == rule.Path || strings.HasPrefix(file, strings.TrimSuffix(rule.Path, "/")+"/")
			if covers && len(rule.Path) > len(closest.Path) {
				closest = rule
			}
		}
		actions = append(actions, closest.Actions...)
	}
	for _, unit := range changes.Units {
		rule := slices.IndexFunc(policy.Units, func(r operatorv1.NodeDisruptionPolicyStatusUnit) bool { return string(r.Name) == unit })
		if rule < 0 {
			return reboot
		}
		actions = append(actions, policy.Units[rule].Actions...)
	}
	if changes.Passwd {
		actions = append(actions, policy.SSHKey.Actions...)
	}
	return actions
}
