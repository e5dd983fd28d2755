{{range $role := .Roles}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 00-{{$role}}
  labels: {machineconfiguration.openshift.io/role: {{$role}}}
  annotations: {machineconfiguration.openshift.io/generated-by-controller-version: {{$.ControllerVersion}}}
spec:
  osImageURL: {{$.OSImage}}
  baseOSExtensionsContainerImage: {{$.ExtensionsImage}}
  kernelArguments: [lab.role={{$role}}]
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - path: /var/lib/kubelet/config.json
        mode: 384
        contents: {source: "{{dataURL `{"auths":{"registry.example.com":{"auth":"bGFiOm5vdC1hLXJlYWwtc2VjcmV0"}}}`}}"}
      - path: /etc/kubernetes/kubelet-ca.crt
        mode: 420
        contents: {source: "data:;base64,{{base64 $.CA}}"}
      - path: /etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt
        mode: 384
        contents: {source: "data:,"}
      - path: /etc/chrony.conf
        mode: 420
        contents: {source: "{{dataURL "pool time.example.com iburst\n"}}"}
      - path: /usr/local/bin/node-setup.sh
        mode: 493
        contents: {source: "{{dataURL "#!/bin/sh\necho ready\n"}}"}
    systemd:
      units:
      - name: node-setup.service
        enabled: true
        contents: |
          [Service]
          Type=oneshot
          ExecStart=/usr/local/bin/node-setup.sh
          [Install]
          WantedBy=multi-user.target
      - name: crio.service
        dropins:
        - name: 10-mco-default-env.conf
          contents: |
            [Service]
            Environment=GODEBUG=madvdontneed=1
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 01-{{$role}}-kubelet
  labels: {machineconfiguration.openshift.io/role: {{$role}}}
  annotations: {machineconfiguration.openshift.io/generated-by-controller-version: {{$.ControllerVersion}}}
spec:
  config:
    ignition: {version: 3.5.0}
    storage:
      files:
      - path: /etc/kubernetes/kubelet.conf
        mode: 420
        contents: {source: "{{file "kubelet.conf" | dataURL}}"}
    systemd:
      units:
      - name: kubelet.service
        enabled: true
        contents: |
          [Unit]
          Requires=crio.service
          After=crio.service
          [Service]
          Type=notify
          EnvironmentFile=/etc/kubernetes/kubelet-env
          ExecStart=/usr/bin/kubelet --config=/etc/kubernetes/kubelet.conf --kubeconfig=/var/lib/kubelet/kubeconfig --node-ip=${NODE_IP}
          Restart=always
          RestartSec=1
          [Install]
          WantedBy=multi-user.target
{{if $.SSHKey}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 99-{{$role}}-ssh
  labels: {machineconfiguration.openshift.io/role: {{$role}}}
spec:
  config:
    ignition: {version: 3.2.0}
    passwd:
      users:
      - name: core
        sshAuthorizedKeys: ["{{$.SSHKey}}"]
{{end}}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfigPool
metadata:
  name: {{$role}}
  labels: {pools.operator.machineconfiguration.openshift.io/{{$role}}: "", machineconfiguration.openshift.io/mco-built-in: ""}
spec:
  machineConfigSelector:
    matchLabels: {machineconfiguration.openshift.io/role: {{$role}}}
  nodeSelector:
    matchLabels: {node-role.kubernetes.io/{{$role}}: ""}
{{end}}
