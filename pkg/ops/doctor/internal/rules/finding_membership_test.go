package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestMembershipConflicts(t *testing.T) {
	const id, reason = "pool-membership-conflict", "node worker-1 belongs to 2 custom roles, cannot proceed with this Node"
	complains := scene.Degraded("worker-1", reason)
	gpu := scene.Edit{Name: "gpu", Like: "infra",
		Patch: `{spec: {nodeSelector: {matchLabels: {node-role.kubernetes.io/infra: null, node-role.kubernetes.io/gpu: ""}}}}`}
	selects := func(label string) scene.Edit {
		return scene.Patch("infra", "{spec: {machineConfigSelector: {matchExpressions: null, matchLabels: {%s}}}}", label)
	}
	ownRole := selects(scene.Key + "role: infra")
	byTeam := scene.Patch("10-infra-motd", "{metadata: {labels: {team: a, %srole: null}}}", scene.Key)
	deleting := scene.Patch("infra", "{metadata: {deletionTimestamp: %s, finalizers: [foregroundDeletion]}}", scene.Ago(time.Hour))
	roleless := scene.NoRole("worker-1", "worker")
	run(t, map[string]example{
		"two custom pools":         finds(id, scene.With(gpu, scene.Role("infra-0", "gpu")), "oc mco pool remove-node gpu infra-0"),
		"and the daemon says so":   finds(id, scene.With(gpu, scene.Role("infra-0", "gpu"), scene.Degraded("infra-0", reason)), "remove-node gpu infra-0"),
		"custom pool on a master":  finds(id, scene.With(scene.Role("master-0", "infra")), "pool/master wins", "infra-"),
		"pool without worker":      finds(id, scene.With(ownRole), "does not inherit", `["worker","infra"]`),
		"the same under GitOps":    finds(id, scene.With(ownRole, ownedByFlux("infra")), "!patch"),
		"selects by another label": finds(id, scene.With(byTeam, selects("team: a")), "$ oc label mc 10-infra-motd "+scene.Key+"role=infra && oc patch"),
		"pool in deletion":         finds(id, scene.With(deleting), "is being deleted", "oc mco pool remove-node infra infra-0"),
		"pool deleted":             finds(id, scene.With(scene.Delete("infra")), "$ oc mco pool delete infra"),
		"no pool":                  finds(id, scene.With(roleless), "$ oc label node worker-1 node-role.kubernetes.io/worker=\n"),
		"an annotation earns no master role": finds(id,
			scene.With(roleless, scene.Annotated("worker-1", "currentConfig", scene.MasterConfig, "desiredConfig", scene.MasterConfig)), "!oc label"),
		"left its second pool": finds(id, scene.With(complains), "has not noticed yet"),
		"no nodes read":        finds(id, scene.WithoutNodes(scene.QuotedTwice("worker-1", reason)), "more than one custom pool", "were not read"),
		"no pools read":        finds(id, scene.With(complains, scene.Delete("master"), scene.Delete("worker"), scene.Delete("infra")), "were not read"),
		"some pools read":      finds(id, scene.With(complains, scene.Role("worker-1", "gpu"), scene.Role("worker-1", "edge")), "were not read"),
	})
}
