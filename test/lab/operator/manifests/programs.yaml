{{- define "infrastructure" -}}
{{- $topology := "HighlyAvailable"}}{{if eq .Masters 1}}{{$topology = "SingleReplica"}}{{end -}}
{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster}, spec: {}, status: {controlPlaneTopology: {{$topology}}, infrastructureTopology: HighlyAvailable, platformStatus: {type: None}}}
{{- end -}}
# What only the operator's own programs need.
apiVersion: config.openshift.io/v1
kind: FeatureGate
metadata:
  name: cluster
spec: {}
status: {{featureGates}}
---
apiVersion: config.openshift.io/v1
kind: Scheduler
metadata:
  name: cluster
spec:
  mastersSchedulable: {{eq .Masters 1}}
---
{{template "infrastructure" .}}
---
# The stock controller starts more than the render, node and drain controllers. Without the cluster's Secrets
# the one that rotates certificates never fills its caches, and so leaves the lab's CA and user-data alone.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-controller
rules:
- apiGroups: [machineconfiguration.openshift.io]
  resources: ["*"]
  verbs: ["*"]
- apiGroups: [config.openshift.io, operator.openshift.io, apps]
  resources: ["*"]
  verbs: [get, list, watch]
- apiGroups: ["", coordination.k8s.io]
  resources: [nodes, pods, pods/eviction, events, configmaps, leases]
  verbs: ["*"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-controller}
subjects:
- {kind: User, name: machine-config-controller}
---
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-config
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: machine-config-controller
  namespace: openshift-config
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects:
- {kind: User, name: machine-config-controller}
