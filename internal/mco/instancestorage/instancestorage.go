// Package instancestorage makes the config that mounts a cloud machine's ephemeral disks. It is pure.
package instancestorage

import (
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/snippet"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Where the config puts its program, and the unit that runs it.
const (
	Program = "/usr/local/bin/oc-mco-instance-storage"
	Unit    = "oc-mco-instance-storage.service"
)

//go:embed mount.sh
var script []byte

// The unit is only wanted by local-fs.target, so that a failure leaves SSH up. It keeps the node from running pods.
const unit = `[Unit]
Description=Ephemeral disks at %[1]s
DefaultDependencies=no
RequiresMountsFor=/var %[2]s
After=local-fs-pre.target systemd-udev-trigger.service
Before=local-fs.target crio.service kubelet.service
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=` + Program + ` %[1]s %[3]d %[4]s
[Install]
WantedBy=local-fs.target
RequiredBy=crio.service kubelet.service
`

var plainPath = regexp.MustCompile(`^/var(/[A-Za-z0-9_][A-Za-z0-9._-]*)+$`)

// lasting is what a node cannot boot or be repaired without.
var lasting = []string{"/var/lib/kubelet/kubeconfig", "/var/usrlocal/bin", "/var/home/core", "/var/run", "/var/lib/etcd", ondisk.StateDir}

// CheckPath fails if a blank disk at the folder would hide what has to last, or a file of the config.
func CheckPath(folder string, config []ondisk.Entry) error {
	if path.Clean(folder) == "/var" {
		return errors.New("/var holds the kubelet's identity and the pull secret, which are lost when the machine stops; " +
			"name a folder in it, such as /var/lib/containers")
	} else if !plainPath.MatchString(folder) {
		return fmt.Errorf("%q is not a plain path below /var, the only place for data on a node; name one such as /var/lib/containers", folder)
	}
	hidden := slices.Clone(lasting)
	for _, entry := range config {
		hidden = append(hidden, entry.Path)
	}
	for _, name := range hidden {
		if strings.HasPrefix(name+"/", folder+"/") {
			return fmt.Errorf("a disk at %s would hide %s, which must survive a stop of the machine; name another, such as /var/lib/containers",
				folder, name)
		}
	}
	return nil
}

// CheckMounts fails if a unit of the config mounts something else at the folder.
func CheckMounts(folder string, config *ignition.Config) error {
	where := regexp.MustCompile(`(?m)^\s*Where\s*=\s*` + regexp.QuoteMeta(folder) + `/?\s*$`)
	for _, unit := range config.Units() {
		if strings.HasSuffix(unit.Name, ".mount") && where.MatchString(unit.Contents) {
			return fmt.Errorf("%s mounts %s already; delete that config, or name another folder", unit.Name, folder)
		}
	}
	return nil
}

// Config is the Ignition config for exactly that many disks, whose links match the patterns.
func Config(folder string, disks int, patterns []string) ([]byte, error) {
	return snippet.Service(Unit, fmt.Sprintf(unit, folder, path.Dir(folder), disks, strings.Join(patterns, " ")), Program, script)
}

// In reports whether a config needs ephemeral disks.
func In(config []ondisk.Entry) bool {
	return slices.ContainsFunc(config, func(entry ondisk.Entry) bool { return entry.Unit == Unit })
}
