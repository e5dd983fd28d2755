package rules

import (
	"net/url"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAPodThatStartsIsToldFromOneThatFails(t *testing.T) {
	held := func(since time.Duration, budget ...scene.Edit) []scene.Edit {
		return scene.Rolling(append(budget, scene.Draining("worker-0"), scene.Cordoned("worker-0", since), scene.AppPod("till-0", "worker-0", "1Gi"))...)
	}
	peer := func(age time.Duration, change func(*corev1.Pod)) func(*Facts) {
		return func(f *Facts) {
			for _, namespace := range NamespacesOfPeers(*f) {
				f.Peers = []*corev1.Pod{{Spec: corev1.PodSpec{NodeName: "worker-1"}, Status: corev1.PodStatus{Phase: corev1.PodPending},
					ObjectMeta: metav1.ObjectMeta{Name: "till-1", Namespace: namespace, Labels: map[string]string{"app": "till"},
						CreationTimestamp: metav1.NewTime(scene.Now.Add(-age))}}}
				change(f.Peers[0])
			}
		}
	}
	well := func(*corev1.Pod) {}
	crashed := func(p *corev1.Pod) { p.Status.ContainerStatuses = []corev1.ContainerStatus{{RestartCount: 2}} }
	unplaced := func(p *corev1.Pod) {
		p.Spec = corev1.PodSpec{NodeSelector: map[string]string{"lane": "fast"}}
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "no selector matches"}}
	}
	lane := func(node string) scene.Edit { return scene.Patch(node, "{metadata: {labels: {lane: fast}}}") }
	const young = 2 * time.Minute
	budget, rook := scene.Budget("till", "till", 1, 1, 2), scene.Budget("rook-ceph-osd-zone-a", "till", 1, 1, 1)
	run(t, map[string]example{
		"it starts":              finds("", held(young, budget), "still starting").given(peer(young, well)),
		"it has crashed":         finds(drainBlocked, held(young, budget), "repair those").given(peer(young, crashed)),
		"it has had its time":    finds(drainBlocked, held(young, budget), "repair those").given(peer(time.Hour, well)),
		"the drain is overdue":   finds(drainBlocked, held(time.Hour, budget), "still starting", "!repair").given(peer(young, well)),
		"one more is not enough": finds(drainBlocked, held(young, scene.Budget("till", "till", 2, 1, 3)), "warning").given(peer(young, well)),
		"an OSD starts":          finds("", held(young, rook), "still starting").given(peer(young, well)),
		"an OSD has crashed":     finds(drainBlocked, held(time.Hour, rook), "till-1 on worker-1", "Never relax").given(peer(young, crashed)),
		"an OSD was evicted":     finds(drainBlocked, held(young, rook), "warning", "!till-1").given(peer(young, unplaced)),
		"only the drained node suits": finds(drainBlocked, held(time.Hour, budget, lane("worker-0")), "only worker-0", "lane=fast is missing on worker-1").
			given(peer(young, unplaced)),
		"another node suits": finds(drainBlocked, held(time.Hour, budget, lane("worker-1")), "!lane=fast").given(peer(young, unplaced)),
	})
}

func TestAPauseOrCordonThatHasAPurpose(t *testing.T) {
	sriov := func(state string) scene.Edit {
		return scene.Patch("worker-1", "{metadata: {annotations: {%s: %s}}}", sriovStateKey, state)
	}
	paused := scene.Paused("worker")
	on := func(channel, nodes, release string, more ...scene.Edit) []scene.Edit {
		return scene.Rolling(append([]scene.Edit{paused, scene.OnVersion(release, ""), scene.Patch("version", "{spec: {channel: %s}}", channel),
			scene.Patch(scene.WorkerConfig, "{metadata: {annotations: {%srelease-image-version: %s}}}", scene.Key, nodes)}, more...)...)
	}
	moving := scene.Patch("version", `{status: {conditions: [{type: Progressing, status: "True"}]}}`)
	run(t, map[string]example{
		"SR-IOV pauses":        finds(PoolPaused, scene.Rolling(paused, sriov("Draining_MCP_Paused")), "not finished with worker-1", "!pool unpause"),
		"SR-IOV is idle":       finds(PoolPaused, scene.Rolling(paused, sriov("Idle")), "pool unpause"),
		"SR-IOV cordons":       finds(atMaxUnavailable, scene.Rolling(scene.Cordoned("worker-1", time.Hour), sriov("Draining")), "SR-IOV", "!adm uncordon"),
		"half-way":             finds(PoolPaused, on("eus-4.20", "4.18.3", "4.19.2"), "Keep it paused"),
		"SR-IOV waits":         finds(PoolPaused, scene.Rolling(paused, sriov("Drain_Required")), "waits for this update", "pool unpause"),
		"on the last hop":      finds(PoolPaused, on("eus-4.20", "4.18.3", "4.20.2", moving), "Keep it paused"),
		"arrived":              finds(PoolPaused, on("eus-4.20", "4.18.3", "4.20.2"), "pool unpause"),
		"too far behind":       finds(PoolPaused, on("eus-4.22", "4.18.3", "4.20.2"), "pool unpause"),
		"only a patch release": finds(PoolPaused, on("eus-4.20", "4.18.3", "4.18.9"), "pool unpause"),
		"another channel":      finds(PoolPaused, on("stable-4.19", "4.18.3", "4.19.2"), "pool unpause"),
	})
}

func TestKubeletSettingsThatTheOperatorAccepts(t *testing.T) {
	const first = "99-worker-generated-kubelet"
	two := func(earlier, later string) func(*Facts) {
		return func(f *Facts) {
			for i, spec := range []string{earlier, later} {
				f.Objects = append(f.Objects, &mco.Object{Spec: []byte(`{"kubeletConfig": {` + spec + `}}`),
					ObjectMeta: metav1.ObjectMeta{Name: []string{"roomy", "tidy"}[i], Finalizers: []string{first + []string{"", "-1"}[i]}}})
			}
		}
	}
	sources := scene.With(scene.WorkerSource(first, "{}"), scene.WorkerSource(first+"-1", "{}"))
	const head = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	writes := func(value string) func(*Facts) {
		return func(f *Facts) {
			node, _ := f.Node("worker-0")
			for _, name := range []string{node.Desired(), "99-thresholds"} {
				config, err := mco.As[mco.Config](map[string]any{
					"metadata": map[string]any{"name": name,
						"labels": map[string]string{ondisk.RoleKey: map[bool]string{true: "worker"}[name != node.Desired()]}},
					"spec": map[string]any{"config": map[string]any{"ignition": map[string]string{"version": "3.2.0"}, "storage": map[string]any{"files": []any{
						map[string]any{"path": lint.KubeletPath,
							"contents": map[string]string{"source": "data:," + url.PathEscape(head+"evictionHard: {nodefs.available: "+value+"}")}}}}}}})
				if err != nil {
					t.Fatal(err)
				}
				f.Bodies[name] = config
			}
		}
	}
	down := scene.Rolling(scene.Working("worker-0"), scene.NotReady("worker-0", time.Hour))
	run(t, map[string]example{
		"one replaces another": finds("", sources, "maxPods of kubeletconfig/roomy, since kubeletconfig/tidy").given(two(`"maxPods": 9`, `"podsPerCore": 2`)),
		"it sets the same":     finds("", sources, "!roomy").given(two(`"maxPods": 9, "systemReserved": {}`, `"maxPods": 8`)),
		"no quantity": finds(notReady, down, "nodefs.available: 2GB", "comes from machineconfig/99-thresholds",
			"!No source is known").given(writes("2GB")),
		"a quantity":   finds(notReady, down, "No source is known").given(writes("2Gi")),
		"a percentage": finds(notReady, down, "No source is known").given(writes("7.5%")),
	})
}

func TestWhatIsAtFaultIsTakenOutOfTheQuote(t *testing.T) {
	rebase := func(message string) []scene.Edit {
		return scene.With(scene.Degraded("worker-1", "failed to update OS to src.example.com/os: error running rpm-ostree rebase: error: "+message))
	}
	evicting := func(message string) []scene.Edit {
		return scene.With(scene.Degraded("worker-1", `failed to drain node (5 tries): error when evicting pods/"till-0" -n "shop": `+message))
	}
	const source = ": pinging container registry src.example.com: dial tcp: lookup src.example.com: no such host"
	run(t, map[string]example{
		"a mirror": finds(pullFailed, rebase("(Mirrors also failed: [near.example.com:5000/os: manifest unknown])"+source), "(near.example.com:5000)"),
		"the last mirror": finds(pullFailed, rebase("(Mirrors also failed: [a.example.com/os: i/o timeout]\n[b.example.com/os: manifest unknown])"+source),
			"have the image (b.example.com)"),
		"a proxy":   finds(pullFailed, rebase("pinging container registry a: proxyconnect tcp: dial tcp 192.0.2.9:80: i/o timeout"), "(192.0.2.9:80)"),
		"a package": finds(osUpdateFailed, rebase("Problem: nothing provides libold.so.2 needed by tape-tool-1.2-3.el8.x86_64"), "(tape-tool)"),
		"a webhook is down": finds(drainBlocked, evicting(`failed calling webhook "gate.example.com": service "gate" not found`),
			"(webhook gate.example.com)", "left over", "!pod/till-0"),
		"a webhook refuses": finds(drainBlocked, evicting(`admission webhook "gate.example.com" denied the request`), "(webhook gate.example.com)",
			"pod/till-0"),
		"a VM's webhook only reports": finds(drainBlocked,
			evicting(`admission webhook "virt-launcher-eviction-interceptor.kubevirt.io" denied the request`), "has not migrated", "!(webhook"),
		"a key": finds(operatorFailed, scene.With(saysAt(inTheOperator, "RenderConfigFailed: ca-bundle.crt not found in openshift-config/roots")),
			"lacks the key", "(configmap/roots)"),
		"user-data": finds(CannotJoin, scene.With(ownPod("a", serverName, time.Hour, "{running: {}}"), scene.Patch("late",
			`{apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {creationTimestamp: %s}, status: {phase: Provisioned},
  spec: {providerSpec: {value: {userDataSecret: {name: edge-boot}}}}}`, scene.Ago(time.Hour))), "secret/edge-boot").
			given(logs(Log{Pod: "a", Container: serverName}, "http: TLS handshake error from 192.0.2.1:4000: remote error: tls: bad certificate")),
	})
}
