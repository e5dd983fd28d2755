package mco

import (
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// WithoutRule picks the files and units of which a policy says nothing, and which therefore reboot a node.
func WithoutRule(changes ignition.Changes, policy Policy) ignition.Changes {
	// With no action in any rule, only the default reboots.
	policy = *policy.DeepCopy()
	for i := range policy.Files {
		policy.Files[i].Actions = nil
	}
	for i := range policy.Units {
		policy.Units[i].Actions = nil
	}
	lacksRule := func(one ignition.Changes) bool { return Reboots(one, policy) }
	return ignition.Changes{
		Files: Filter(changes.Files, func(file string) bool { return lacksRule(ignition.Changes{Files: []string{file}}) }),
		Units: Filter(changes.Units, func(unit string) bool { return lacksRule(ignition.Changes{Units: []string{unit}}) }),
	}
}

// Reboots reports whether any of the changes reboots a node under a policy.
func Reboots(changes ignition.Changes, policy Policy) bool {
	return slices.ContainsFunc(policyCauses(changes, policy), func(cause Cause) bool {
		return slices.ContainsFunc(cause.Actions, func(action Action) bool { return action.Type == operatorv1.RebootStatusAction })
	})
}
