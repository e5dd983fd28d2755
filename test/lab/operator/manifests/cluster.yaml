apiVersion: v1
kind: Namespace
metadata:
  name: openshift-machine-api
---
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-etcd
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
# For workloads. They must use the host's network, since there is no pod network.
apiVersion: v1
kind: Namespace
metadata:
  name: apps
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: openshift-user-critical
value: 1000000000
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: etcd-guard-pdb
  namespace: openshift-etcd
spec:
  minAvailable: {{.Quorum}}
  selector:
    matchLabels: {app: guard}
---
apiVersion: operator.openshift.io/v1
kind: Etcd
metadata:
  name: cluster
spec:
  managementState: Managed
---
apiVersion: config.openshift.io/v1
kind: ClusterOperator
metadata:
  name: machine-config
spec: {}
---
apiVersion: config.openshift.io/v1
kind: ClusterVersion
metadata:
  name: version
spec:
  clusterID: 00000000-0000-4000-8000-000000000000
status:
  availableUpdates: []
  desired: {version: "{{.Release}}", image: registry.example.com/release}
  observedGeneration: 1
  versionHash: lab
  conditions:
  - {type: Progressing, status: "False", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: ControllerConfig
metadata:
  name: machine-config-controller
  annotations:
    machineconfiguration.openshift.io/release-image-version: "{{.Release}}"
    {{- with .Programs}}
    machineconfiguration.openshift.io/generated-by-version: "{{.Version}}"
    {{- end}}
spec:
  baseOSContainerImage: {{.OSImage}}
  baseOSExtensionsContainerImage: {{.ExtensionsImage}}
  releaseImage: registry.example.com/release
  rootCAData: {{base64 .CA}}
  kubeAPIServerServingCAData: {{base64 .CA}}
  clusterDNSIP: 10.214.0.10
  ipFamilies: IPv4
  cloudProviderConfig: ""
  images: {}
  additionalTrustBundle: null
  cloudProviderCAData: null
  dns: null
  network: null
  proxy: null
  infra: {{if .Programs}}{{template "infrastructure" .}}{{else}}null{{end}}
status:
  observedGeneration: 1
  conditions:
  - {type: TemplateControllerCompleted, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}
---
apiVersion: operator.openshift.io/v1
kind: MachineConfiguration
metadata:
  name: cluster
spec:
  managementState: Managed
status:
  observedGeneration: 1
  nodeDisruptionPolicyStatus:
    clusterPolicies:
      sshkey:
        actions: [{type: None}]
      files:
      - path: /var/lib/kubelet/config.json
        actions: [{type: None}]
      - path: /etc/nmstate/openshift
        actions: [{type: None}]
      - path: /etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt
        actions: [{type: Restart, restart: {serviceName: coreos-update-ca-trust.service}}, {type: Restart, restart: {serviceName: crio.service}}]
      - path: /etc/containers/policy.json
        actions: [{type: Reload, reload: {serviceName: crio.service}}]
      - path: /etc/containers/registries.d
        actions: [{type: Reload, reload: {serviceName: crio.service}}]
      - path: /etc/containers/registries.conf
        actions: [{type: Special}]
