package rules

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// noteShadowedSettings answers why a KubeletConfig that says Success does nothing. It only notes, since a later one may be meant to replace it.
func noteShadowedSettings(e *exam) {
	settingsOf := func(object *mco.Object) map[string]any {
		settings, _ := mco.SpecOf[map[string]any](object)["kubeletConfig"].(map[string]any)
		return settings
	}
	for _, pool := range e.Pools {
		var winner *mco.Object
		for _, name := range slices.Backward(slices.Sorted(slices.Values(e.SourceNames(pool)))) {
			i := slices.IndexFunc(e.Objects, func(o *mco.Object) bool { return slices.Contains(o.Finalizers, name) })
			if i < 0 || !strings.HasPrefix(name, "99-"+pool.Name+"-generated-kubelet") {
				continue
			} else if winner == nil {
				winner = e.Objects[i]
			}
			var lost []string
			for key := range sorted(settingsOf(e.Objects[i])) {
				// The operator puts systemReserved into a file of its own.
				if _, set := settingsOf(winner)[key]; !set && key != "systemReserved" {
					lost = append(lost, key)
				}
			}
			if len(lost) > 0 {
				e.note("pool/%s does not get %s of kubeletconfig/%s, since kubeletconfig/%s comes later and wins the whole kubelet.conf; "+
					"put all the settings in one KubeletConfig, which updates the nodes",
					pool.Name, mco.PlainReason(mco.ListNames(lost)), e.Objects[i].Name, winner.Name)
			}
		}
	}
}
