package migrate

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "autoscaler",
	Question: "Are both MachineSets free of an autoscaler, which would change their replicas?",
	Commands: preflight.Migrate,
	Run: func(_ context.Context, f facts) error {
		if f.autoscalersUnread != nil {
			return f.autoscalersUnread
		}
		for _, set := range []set{f.from, f.to} {
			for _, autoscaler := range f.autoscalers {
				if name, _, _ := unstructured.NestedString(autoscaler.Object, "spec", "scaleTargetRef", "name"); name == set.GetName() {
					return fmt.Errorf("machineautoscaler/%s owns the replicas of machineset/%s; delete it, and create it again after the migration",
						autoscaler.GetName(), name)
				}
			}
			for key := range set.GetAnnotations() {
				if strings.HasPrefix(key, machineapi.AutoscalerKeyPrefix) {
					return fmt.Errorf("the cluster autoscaler owns the replicas of machineset/%s; delete its MachineAutoscaler or, if it has none, "+
						"the annotations %s*", set.GetName(), machineapi.AutoscalerKeyPrefix)
				}
			}
		}
		return nil
	},
})
