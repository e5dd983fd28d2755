package rules

import "k8s.io/apimachinery/pkg/util/intstr"

var _ = register(rule{
	ID: "max-unavailable-invalid", Order: 205, Find: findInvalidMaxUnavailable,
	Meaning: "A pool's `maxUnavailable` is text that is no percentage, so the operator updates none of its nodes. It is a warning until an update waits.",
	Remedy:  "Set it to 1.",
})

func findInvalidMaxUnavailable(e *exam) {
	for _, pool := range e.Pools {
		limit := pool.Spec.MaxUnavailable
		if _, err := intstr.GetScaledValueFromIntOrPercent(limit, 1, false); limit == nil || err == nil {
			continue
		}
		f := e.report(Warning, "pool/%s can update no node, since its maxUnavailable is invalid", pool.Name).about("pool", pool.Name)
		if e.Upgrade != nil || pool.Spec.Configuration.Name != pool.Status.Configuration.Name {
			f.Severity = Error
		}
		f.show("spec.maxUnavailable is the text %q%s", limit.StrVal, lastWriter(pool, "maxUnavailable"))
		f.advise("Give a number without quotes, or a percentage. Any update that waits then starts.")
		command := e.Advice.Kube(`patch mcp {name} --type=merge -p {"spec":{"maxUnavailable":1}}`, pool.Name)
		runReleasing(e, f, pool, command, nil, nil)
	}
}
