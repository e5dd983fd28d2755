package rules

import (
	"slices"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// noteUnusedConfigs answers why a MachineConfig did nothing. It only notes, since a config may be made ahead of its pool or its nodes.
func noteUnusedConfigs(e *exam) {
	if !e.Captured.Nodes || e.Pool(mco.MasterPool) == nil || e.Pool(mco.WorkerPool) == nil {
		return
	}
	// The installer makes configs for workers whether or not there are any.
	installed := e.Pool(mco.MasterPool).CreationTimestamp.Add(time.Hour)
	for _, config := range e.Configs {
		if config.Annotations[ondisk.GeneratedByKey] != "" || mco.RenderedFor(config.Name) != "" || !config.CreationTimestamp.After(installed) {
			continue
		}
		pools := mco.Filter(e.Pools, func(p *mco.Pool) bool { return mco.Selects(p.Spec.MachineConfigSelector, config.Labels) })
		switch role := config.Labels[ondisk.RoleKey]; {
		case len(pools) == 0 && role == "":
			e.note("machineconfig/%s reaches no node, since it has no label %s and no pool selects it", config.Name, ondisk.RoleKey)
		case len(pools) == 0:
			e.note("machineconfig/%s reaches no node, since no pool selects its role, %s", config.Name, role)
		case slices.ContainsFunc(pools, func(p *mco.Pool) bool { return len(e.members[p]) > 0 || p.Status.MachineCount > 0 }):
		case slices.ContainsFunc(e.Nodes, func(n mco.Node) bool { return n.ControlPlane() && mco.Selects(pools[0].Spec.NodeSelector, n.Labels) }):
			e.note("machineconfig/%s reaches no node, since all that pool/%s selects are masters, which take only the role master", config.Name, pools[0].Name)
		default:
			e.note("machineconfig/%s reaches no node, since pool/%s has none; it selects nodes with %s", config.Name, pools[0].Name,
				selectorText(pools[0].Spec.NodeSelector))
		}
	}
}
