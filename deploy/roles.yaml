# What `oc mco roles` prints; make generate writes it.
apiVersion: v1
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      kubernetes.io/description: The reports of oc mco. It can read MachineConfigs,
        which hold the pull secret.
    name: oc-mco-look
  rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    - pods
    - configmaps
    - namespaces
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigs
    - machineconfigpools
    - controllerconfigs
    - machineosconfigs
    - machineosbuilds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - machineconfigurations
    - etcds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    - machines
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - cluster.x-k8s.io
    resources:
    - machinesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - autoscaling.openshift.io
    resources:
    - machineautoscalers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - clusterversions
    - clusteroperators
    - infrastructures
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      kubernetes.io/description: The changes that oc mco makes through the API. A
        MachineConfig is root on every node.
    name: oc-mco-change
  rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    - pods
    - configmaps
    - namespaces
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigs
    - machineconfigpools
    - controllerconfigs
    - machineosconfigs
    - machineosbuilds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - machineconfigurations
    - etcds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    - machines
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - cluster.x-k8s.io
    resources:
    - machinesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - autoscaling.openshift.io
    resources:
    - machineautoscalers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - clusterversions
    - clusteroperators
    - infrastructures
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - patch
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - delete
  - apiGroups:
    - ""
    resources:
    - pods/eviction
    - events
    - namespaces
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - secrets
    verbs:
    - get
    - list
    - create
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - configmaps
    verbs:
    - create
    - update
    - delete
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
    - update
    - delete
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigs
    verbs:
    - create
    - update
    - patch
    - delete
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigpools
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigpools/finalizers
    verbs:
    - update
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    verbs:
    - create
    - patch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machines
    verbs:
    - patch
    - delete
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - create
    - update
    - delete
  - apiGroups:
    - ""
    resources:
    - serviceaccounts
    verbs:
    - get
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - clusterroles
    - clusterrolebindings
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    annotations:
      kubernetes.io/description: What oc mco needs to reach a node's disk. This is
        root on every node.
    name: oc-mco-node-access
  rules:
  - apiGroups:
    - ""
    resources:
    - nodes
    - pods
    - configmaps
    - namespaces
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - policy
    resources:
    - poddisruptionbudgets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfigs
    - machineconfigpools
    - controllerconfigs
    - machineosconfigs
    - machineosbuilds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - machineconfigurations
    - etcds
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    - machines
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - cluster.x-k8s.io
    resources:
    - machinesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - autoscaling.openshift.io
    resources:
    - machineautoscalers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - clusterversions
    - clusteroperators
    - infrastructures
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - admissionregistration.k8s.io
    resources:
    - validatingadmissionpolicies
    - validatingadmissionpolicybindings
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - create
    - delete
  - apiGroups:
    - ""
    resources:
    - pods
    verbs:
    - create
    - delete
    - deletecollection
  - apiGroups:
    - ""
    resources:
    - pods/exec
    verbs:
    - get
    - create
  - apiGroups:
    - security.openshift.io
    resourceNames:
    - privileged
    resources:
    - securitycontextconstraints
    verbs:
    - use
kind: List
