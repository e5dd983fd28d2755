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
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch]
- apiGroups: [machineconfiguration.openshift.io, operator.openshift.io, config.openshift.io]
  resources: [machineconfigs, machineconfigpools, controllerconfigs, pinnedimagesets, internalreleaseimages, machineconfigurations, clusterversions, featuregates]
  verbs: [get, list, watch]
- apiGroups: [machineconfiguration.openshift.io]
  resources: [machineconfignodes, machineconfignodes/status]
  verbs: [get, list, watch, create, update, patch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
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
        {{- if .Programs}}
        command:
        - sh
        - -ec
        # What the operator's image would hold.
        - |
          busybox mkdir -p /usr/bin /run/secrets
          busybox ln -s /rootfs/usr/libexec/machine-config-daemon /usr/bin/
          busybox ln -s /bin/busybox /bin/mount
          busybox cp /rootfs/usr/bin/nmstatectl /usr/bin/
          busybox cp /rootfs/usr/lib/os-release /etc/
          mount --rbind /var/run/secrets /run/secrets
          exec /usr/bin/machine-config-daemon start --payload-version={{.Release}}
        {{- else}}
        command: [/rootfs/usr/libexec/machine-config-daemon, start]
        {{- end}}
        securityContext: {privileged: true}
        volumeMounts:
        - {name: rootfs, mountPath: /rootfs, mountPropagation: HostToContainer}
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        - {name: PATH, value: "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        - {name: RELEASE_VERSION, value: "{{.Release}}"}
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
