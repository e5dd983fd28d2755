package change

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestWhatIsReadFromFiles(t *testing.T) {
	config := scene.Manifest("70-a", scene.FileSpec("/etc/a", "a"))
	object := func(apiVersion, kind, rest string) string {
		return config + "---\n{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + rest + "}"
	}
	const kustomize, skipped, nothingSkipped = "kustomize.config.k8s.io/v1beta1", "is not previewed", "[]"
	for name, c := range map[string]struct{ manifest, delete, want string }{
		"twice alike":        {config + "---\n" + config, "", nothingSkipped},
		"twice, differently": {config + "---\n" + scene.Manifest("70-a", "{}"), "", "different contents"},
		"also deleted":       {config, "70-a", "drop one"},
		"a bad label":        {strings.Replace(config, "labels: {", "labels: {owner: Jane Doe, ", 1), "", "the API would refuse metadata.labels"},
		"a bad name":         {strings.Replace(config, "70-a", "70_A", 1), "", "the API would refuse metadata.name"},
		"another version":    {strings.Replace(config, "io/v1", "io/v1beta1", 1), "", "needs apiVersion"},
		"a lower-case kind":  {strings.Replace(config, "MachineConfig", "machineconfig", 1), "", "needs kind: MachineConfig"},
		"a misspelt kind":    {object(scene.Key+"v1", "MachinConfig", ""), "", "check the spelling"},
		"KubeletConfig":      {object(scene.Key+"v1", "KubeletConfig", ""), "", "pause the pool"},
		"Tuned for nodes":    {object("tuned.openshift.io/v1", "Tuned", "spec: {recommend: [{machineConfigLabels: {a: b}}]}"), "", skipped},
		"another Tuned":      {object("tuned.openshift.io/v1", "Tuned", "spec: {recommend: [{match: []}]}"), "", nothingSkipped},
		"Node":               {object("v1", "Node", ""), "", "pool add-node"},
		"patches":            {object(kustomize, "Kustomization", "patches: [{path: a.yaml}]"), "", skipped},
		"only resources":     {object(kustomize, "Kustomization", "resources: [a.yaml]"), "", nothingSkipped},
		"a policy":           {object("policy.open-cluster-management.io/v1", "Policy", "spec: {a: [{apiVersion: "+scene.Key+"v1}]}"), "", skipped},
		"only other kinds":   {"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}", "", "the files hold only ConfigMap"},
		"Butane":             {"variant: openshift\nversion: 4.18.0\nmetadata: {name: a}\n", "", "butane FILE"},
	} {
		t.Run(name, func(t *testing.T) {
			change, err := Read(advice.Client{}, []string{"-"}, strings.NewReader(c.manifest), strings.Fields(c.delete))
			if err != nil {
				scene.Holds(t, err.Error(), c.want)
			} else {
				scene.Holds(t, fmt.Sprint(change.Skipped), c.want)
			}
		})
	}
}
