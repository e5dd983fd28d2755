# What `oc mco roles` prints; make generate writes it.
apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    annotations:
      openshift.io/node-selector: ""
    name: oc-mco
  spec: {}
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
    - persistentvolumes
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
    - machinehealthchecks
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
    - machineconfiguration.openshift.io
    resources:
    - kubeletconfigs
    - containerruntimeconfigs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - imagedigestmirrorsets
    - imagetagmirrorsets
    - images
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - imagecontentsourcepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - tuned.openshift.io
    resources:
    - profiles
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfignodes
    - osimagestreams
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - nodes
    - clusterimagepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - remediation.medik8s.io
    resources:
    - nodehealthchecks
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - machine-config-server-ca
    - etcd-endpoints
    resources:
    - configmaps
    verbs:
    - get
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubernetes.io/description: To read the records of oc mco.
    name: oc-mco-look
    namespace: oc-mco
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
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
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - rolebindings
    verbs:
    - get
    - list
    - watch
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubernetes.io/description: To read the logs of the operator's pods.
    name: oc-mco-look
    namespace: openshift-machine-config-operator
  rules:
  - apiGroups:
    - ""
    resources:
    - pods/log
    verbs:
    - get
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
    - persistentvolumes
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
    - machinehealthchecks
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
    - machineconfiguration.openshift.io
    resources:
    - kubeletconfigs
    - containerruntimeconfigs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - imagedigestmirrorsets
    - imagetagmirrorsets
    - images
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - imagecontentsourcepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - tuned.openshift.io
    resources:
    - profiles
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfignodes
    - osimagestreams
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - nodes
    - clusterimagepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - remediation.medik8s.io
    resources:
    - nodehealthchecks
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - machine-config-server-ca
    - etcd-endpoints
    resources:
    - configmaps
    verbs:
    - get
  - apiGroups:
    - ""
    resourceNames:
    - default-ingress-cert
    resources:
    - configmaps
    verbs:
    - get
  - apiGroups:
    - route.openshift.io
    resourceNames:
    - thanos-querier
    resources:
    - routes
    verbs:
    - get
  - apiGroups:
    - monitoring.coreos.com
    resourceNames:
    - k8s
    resources:
    - prometheuses/api
    verbs:
    - get
  - apiGroups:
    - ""
    resources:
    - nodes
    verbs:
    - patch
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinehealthchecks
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
    verbs:
    - create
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
    - kubeletconfigs
    - containerruntimeconfigs
    verbs:
    - create
    - update
    - delete
  - apiGroups:
    - config.openshift.io
    resources:
    - imagedigestmirrorsets
    - imagetagmirrorsets
    - images
    verbs:
    - create
    - update
    - delete
  - apiGroups:
    - operator.openshift.io
    resources:
    - imagecontentsourcepolicies
    verbs:
    - create
    - update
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
    - machineconfiguration.openshift.io
    resources:
    - machineosconfigs
    verbs:
    - update
    - patch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineosbuilds
    verbs:
    - delete
  - apiGroups:
    - machine.openshift.io
    resources:
    - machinesets
    verbs:
    - create
    - patch
    - delete
  - apiGroups:
    - machine.openshift.io
    resources:
    - machines
    verbs:
    - patch
    - delete
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubernetes.io/description: To keep the records of oc mco, which say what an
        undo applies.
    name: oc-mco-change
    namespace: oc-mco
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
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
    - batch
    resources:
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - rolebindings
    verbs:
    - get
    - list
    - watch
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
    - ""
    resources:
    - secrets
    verbs:
    - get
    - list
    - create
    - delete
  - apiGroups:
    - batch
    resources:
    - jobs
    verbs:
    - delete
  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - delete
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubernetes.io/description: To read and write user-data.
    name: oc-mco-change
    namespace: openshift-machine-api
  rules:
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
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubernetes.io/description: To read the logs of the operator's pods.
    name: oc-mco-change
    namespace: openshift-machine-config-operator
  rules:
  - apiGroups:
    - ""
    resources:
    - pods/log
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
    - persistentvolumes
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
    - machinehealthchecks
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
    - machineconfiguration.openshift.io
    resources:
    - kubeletconfigs
    - containerruntimeconfigs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - imagedigestmirrorsets
    - imagetagmirrorsets
    - images
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - operator.openshift.io
    resources:
    - imagecontentsourcepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - certificates.k8s.io
    resources:
    - certificatesigningrequests
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - tuned.openshift.io
    resources:
    - profiles
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - machineconfiguration.openshift.io
    resources:
    - machineconfignodes
    - osimagestreams
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - config.openshift.io
    resources:
    - nodes
    - clusterimagepolicies
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - remediation.medik8s.io
    resources:
    - nodehealthchecks
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resourceNames:
    - machine-config-server-ca
    - etcd-endpoints
    resources:
    - configmaps
    verbs:
    - get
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
