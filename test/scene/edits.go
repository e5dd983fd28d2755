package scene

import (
	"fmt"
	"strings"
	"time"
)

var nodes = []string{"master-0", "master-1", "master-2", "worker-0", "worker-1", "worker-2", "infra-0"}

// With lists some edits.
func With(edits ...Edit) []Edit { return edits }

// Patch is an Edit whose patch is formatted.
func Patch(name, format string, args ...any) Edit {
	return Edit{Name: name, Patch: fmt.Sprintf(format, args...)}
}

// Delete removes an object.
func Delete(name string) Edit { return Edit{Name: name, Patch: "null"} }

// Copy adds an object like another.
func Copy(name, like string) Edit { return Edit{Name: name, Like: like, Patch: "{}"} }

// Annotated sets the operator's annotations, from pairs of key and value. An unknown name makes a new worker.
func Annotated(name string, pairs ...string) Edit {
	annotations := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		annotations[Key+pairs[i]] = pairs[i+1]
	}
	return Edit{Name: name, Like: "worker-0", Patch: "{metadata: {annotations: " + quoted(annotations) + "}}"}
}

// Role gives a node a role label.
func Role(node, role string) Edit {
	return Patch(node, `{metadata: {labels: {node-role.kubernetes.io/%s: ""}}}`, role)
}

// NoRole takes a role label away.
func NoRole(node, role string) Edit {
	return Patch(node, `{metadata: {labels: {node-role.kubernetes.io/%s: null}}}`, role)
}

// Degraded has a node's daemon give a reason.
func Degraded(node, reason string) Edit {
	return Annotated(node, "state", "Degraded", "reason", reason)
}

// Cordoned has had the node cordoned for so long.
func Cordoned(node string, age time.Duration) Edit {
	return Patch(node, `{spec: {unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule, timeAdded: %s}]}}`, Ago(age))
}

// NotReady has had the node down for so long.
func NotReady(node string, age time.Duration) Edit {
	return Patch(node, `{status: {conditions: [{type: Ready, status: Unknown, message: Kubelet stopped posting., lastTransitionTime: %s}]}}`, Ago(age))
}

// Draining has the node wait for its drain for NextConfig.
func Draining(node string) Edit {
	return Annotated(node, "state", "Working", "desiredConfig", NextConfig, "desiredDrain", "drain-"+NextConfig)
}

// Working has the node drained, and on its way to NextConfig.
func Working(node string) Edit {
	return Annotated(node, "state", "Working", "desiredConfig", NextConfig, "desiredDrain", "drain-"+NextConfig, "lastAppliedDrain", "drain-"+NextConfig)
}

// Windows adds a Windows worker.
func Windows(node string) Edit {
	return Patch(node, `{apiVersion: v1, kind: Node, metadata: {labels: {kubernetes.io/os: windows, node-role.kubernetes.io/worker: ""}}}`)
}

// DaemonPod adds the pod of a node's daemon, whose container has a state such as {running: {}}.
func DaemonPod(node, state string) Edit {
	return Patch("daemon-"+node, `{apiVersion: v1, kind: Pod, spec: {nodeName: %s},
  metadata: {namespace: openshift-machine-config-operator, labels: {k8s-app: machine-config-daemon}},
  status: {phase: Running, containerStatuses: [{name: machine-config-daemon, restartCount: 9, state: %s}]}}`, node, state)
}

// WithoutNodes leaves only what pool/worker says of its degraded nodes.
func WithoutNodes(message string) []Edit {
	edits := With(PoolCondition("worker", "NodeDegraded", message), Patch("worker", "{status: {degradedMachineCount: 1}}"))
	for _, node := range nodes {
		edits = append(edits, Delete(node))
	}
	return edits
}

// QuotedTwice is what a pool says of a degraded node from 4.21.
func QuotedTwice(node, reason string) string {
	return fmt.Sprintf("Node %s is reporting: %q, Node %[1]s is reporting: %[3]q", node, "Node "+node+" upgrade failure. "+reason, reason)
}

// Paused pauses a pool.
func Paused(pool string) Edit { return Patch(pool, "{spec: {paused: true}}") }

// PoolCondition has been true for a minute.
func PoolCondition(pool, kind, message string) Edit {
	return Patch(pool, `{status: {conditions: [{type: %s, status: "True", message: %q, lastTransitionTime: %s}]}}`, kind, message, Ago(time.Minute))
}

// Rolling gives the worker pool the target NextConfig, which no node has yet.
func Rolling(more ...Edit) []Edit {
	target := Patch("worker", "{spec: {configuration: {name: %s}}, status: {updatedMachineCount: 0}}", NextConfig)
	return append(With(Copy(NextConfig, WorkerConfig), target), more...)
}

// WorkerSource adds a MachineConfig of role worker.
func WorkerSource(name, spec string) Edit {
	return Patch(name, "{apiVersion: %sv1, kind: MachineConfig, metadata: {labels: {%[1]srole: worker}}, spec: %s}", Key, spec)
}

// Manifest is a file with a MachineConfig of role worker.
func Manifest(name, spec string) string {
	return "apiVersion: " + Key + "v1\nkind: MachineConfig\nmetadata: {name: " + name + ", labels: {" + Key + "role: worker}}\nspec: " + spec + "\n"
}

// FileSpec is the spec of a MachineConfig with one file.
func FileSpec(path, contents string) string {
	return fmt.Sprintf(`{config: {ignition: {version: 3.2.0}, storage: {files: [{path: %q, mode: 420, contents: {source: "data:,%s"}}]}}}`, path, contents)
}

// Record adds one of the plugin's own records.
func Record(kind, subject string, value any) Edit {
	return Patch(kind+"-"+subject, `{apiVersion: v1, kind: ConfigMap, data: {record.json: %q},
  metadata: {namespace: oc-mco, labels: {oc-mco/record: %s, oc-mco/format-version: "1"}}}`, quoted(value), kind)
}

// Lease adds one that its holder renewed so long ago.
func Lease(name, holder string, age time.Duration) Edit {
	return Patch(name, `{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {namespace: oc-mco},
  spec: {holderIdentity: %q, leaseDurationSeconds: 15, renewTime: %q}}`, holder, Now.Add(-age).Format("2006-01-02T15:04:05.000000Z"))
}

// AppPod adds a running pod in the namespace shop, whose ReplicaSet and label app are the start of its name. It requests so much memory.
func AppPod(name, node, memory string) Edit {
	app, _, _ := strings.Cut(name, "-")
	return Patch(name, `{apiVersion: v1, kind: Pod,
  metadata: {namespace: shop, labels: {app: %s}, ownerReferences: [{kind: ReplicaSet, name: %[1]s, controller: true}]},
  spec: {nodeName: %s, containers: [{name: app, resources: {requests: {memory: %s}}}]}, status: {phase: Running}}`, app, node, memory)
}

// Budget adds a PDB for the pods of an app in the namespace shop, which needs so many healthy, and has so many of so many.
func Budget(name, app string, needs, has, of int) Edit {
	return Patch(name, `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: shop},
  spec: {minAvailable: %d, selector: {matchLabels: {app: %s}}},
  status: {desiredHealthy: %[1]d, currentHealthy: %[3]d, expectedPods: %[4]d, disruptionsAllowed: %[5]d}}`, needs, app, has, of, max(has-needs, 0))
}

// Sized gives the workers so much memory, and keeps pods off the other nodes.
func Sized(memory string, more ...Edit) (edits []Edit) {
	for _, node := range nodes {
		edits = append(edits, Patch(node, `{status: {allocatable: {memory: %s, pods: "250"}}}`, memory))
		if !strings.HasPrefix(node, "worker") {
			edits = append(edits, Patch(node, "{spec: {taints: [{key: reserved, effect: NoSchedule}]}}"))
		}
	}
	return append(edits, more...)
}

// OnVersion adds a ClusterVersion, with these conditions.
func OnVersion(version, conditions string) Edit {
	return Patch("version", `{apiVersion: config.openshift.io/v1, kind: ClusterVersion, status: {desired: {version: %q}, conditions: [%s]}}`, version,
		conditions)
}
