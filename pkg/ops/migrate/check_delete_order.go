package migrate

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

// tiesFrom is near the age at which the policy Oldest ranks a Machine as high as an annotated one.
const tiesFrom = 360 * 24 * time.Hour

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "delete-order",
	Question: "Will the old MachineSet delete the drained machine? It might take one that is annotated, or a year old under deletePolicy Oldest.",
	Commands: preflight.Migrate,
	Run: func(_ context.Context, f facts) error {
		policy, _, _ := unstructured.NestedString(f.from.Object, "spec", "deletePolicy")
		for _, m := range f.from.standing {
			for _, key := range deleteKeys {
				if mark := m.Annotations[key]; mark != "" && mark != picked && mark != pickedAndCordoned {
					return fmt.Errorf("machine/%s has the annotation %s, so its set might delete it in place of the drained one; remove that", m.Name, key)
				}
			}
			if policy == "Oldest" && f.now.Sub(m.CreationTimestamp.Time) > tiesFrom {
				return fmt.Errorf("machineset/%s might delete the year-old machine/%s in place of the drained one; set its spec.deletePolicy to Random",
					f.from.GetName(), m.Name)
			}
		}
		return nil
	},
})
