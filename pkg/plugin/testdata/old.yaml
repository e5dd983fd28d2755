apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: a}
spec:
  osImageURL: os-old
  kernelArguments: [same, old]
  config:
    ignition: {version: 3.2.0}
    passwd: {users: [{name: core, sshAuthorizedKeys: [key-old], passwordHash: hash-old}]}
    systemd: {units: [{name: a.service, contents: "[Unit]\nDescription=old\n", dropins: [{name: d.conf, contents: "#old\n"}]}]}
    storage:
      files:
      - {path: /etc/packed, contents: {compression: gzip, source: "data:;base64,H4sIAAAAAAAAAytITM5OTVHIz0nhAgB7HgkLCwAAAA=="}}
      - {path: /etc/binary, contents: {source: "data:,%00old"}}
      - {path: /etc/bytes, contents: {source: "data:,%00%FF%0D%0A"}}
      - {path: /etc/mode, mode: 420}
      - {path: /etc/auth.json, contents: {source: "data:,%7B%22auth%22:%22secret-old%22%7D"}}
