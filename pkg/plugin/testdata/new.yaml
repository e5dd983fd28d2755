apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata: {name: a}
spec:
  osImageURL: os-new
  kernelArguments: [same, new]
  config:
    ignition: {version: 3.2.0}
    passwd: {users: [{name: core, sshAuthorizedKeys: [key-new], passwordHash: hash-new}]}
    systemd: {units: [{name: a.service, contents: "[Unit]\nDescription=new\n", dropins: [{name: d.conf, contents: "#new\n"}]}]}
    storage:
      files:
      - {path: /etc/packed, contents: {compression: gzip, source: "data:;base64,H4sIAAAAAAAAAytITM5OTVHISy3nAgADA4vdCwAAAA=="}}
      - {path: /etc/binary, contents: {source: "data:,%00new"}}
      - {path: /etc/bytes, contents: {source: "data:,%00%FF%0D%0A"}}
      - {path: /etc/mode, mode: 384}
      - {path: /etc/auth.json, contents: {source: "data:,%7B%22auth%22:%22secret-new%22%7D"}}
