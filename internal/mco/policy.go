package mco

import (
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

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
