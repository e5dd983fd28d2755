apiVersion: v1
kind: Namespace
metadata:
  name: openshift-machine-config-operator
  labels: {pod-security.kubernetes.io/enforce: privileged}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: machine-config-daemon
  namespace: openshift-machine-config-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: machine-config-daemon
rules:
- apiGroups: ["", machineconfiguration.openshift.io, operator.openshift.io]
  resources: [nodes, machineconfigs, machineconfigurations]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: machine-config-daemon
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: machine-config-daemon}
subjects:
- {kind: ServiceAccount, name: machine-config-daemon, namespace: openshift-machine-config-operator}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: machine-config-daemon
  namespace: openshift-machine-config-operator
spec:
  selector:
    matchLabels: {k8s-app: machine-config-daemon}
  template:
    metadata:
      labels: {k8s-app: machine-config-daemon}
    spec:
      serviceAccountName: machine-config-daemon
      priorityClassName: system-node-critical
      hostNetwork: true
      hostPID: true
      terminationGracePeriodSeconds: 600
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      volumes:
      - name: rootfs
        hostPath: {path: /}
      containers:
      - name: machine-config-daemon
        image: {{.ToolsImage}}
        # The program comes from the node, which keeps the image small.
        command: [/rootfs/usr/libexec/machine-config-daemon, daemon]
        securityContext: {privileged: true}
        volumeMounts:
        - {name: rootfs, mountPath: /rootfs, mountPropagation: HostToContainer}
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        - {name: KUBERNETES_SERVICE_HOST, value: "{{.APIHost}}"}
        - {name: KUBERNETES_SERVICE_PORT, value: "{{.APIPort}}"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: machine-config-server-ca
  namespace: openshift-machine-config-operator
data:
  ca-bundle.crt: {{printf "%q" .CA}}
