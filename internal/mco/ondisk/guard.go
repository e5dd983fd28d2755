package ondisk

import "strings"

// The guard is a unit that runs early in the next boot, and then removes itself. It enables and starts
// the units that a failed update has left disabled, so the node comes back even if no one is watching.
const (
	GuardUnit = "oc-mco-enable-units.service"
	GuardPath = UnitDir + "/" + GuardUnit
	guardLink = UnitDir + "/multi-user.target.wants/" + GuardUnit
)

// GuardPaths lists all that the guard consists of.
var GuardPaths = []string{guardLink, GuardPath}

// guardScript takes the name of the config that the reset found on the node, and then the units.
//
// The guard can outlive an unfinished reset, so on any other config it enables only what that config enables. It must not
// just give up there, since an ordinary update may leave the kubelet disabled. The API server sorts a unit's keys, so
// "enabled" comes just before "mask" and "name". If the kubelet's entry cannot be found, it enables every unit.
//
// It takes each unit on its own, so that none can fail another. The boot's jobs were queued without them, so it asks for the
// default target again, which keeps their order. A unit that cannot be enabled is started all the same, and then the guard stays.
const guardScript = `config=` + CurrentConfigPath + `; ` +
	`has() { grep -qsF -e "\"enabled\":$1,\"name\":\"$2\"" -e "\"enabled\":$1,\"mask\":false,\"name\":\"$2\"" $config; }; ` +
	`if [ "$(grep -saoE "rendered-[a-z0-9.-]+-[0-9a-f]{32}" $config | head -n1)" != "$1" ] && ` +
	`{ has true ` + KubeletUnit + ` || has false ` + KubeletUnit + `; }; then later=yes; fi; shift; ` +
	`for unit; do ` +
	`[ -z "$later" ] || has true "${unit//\\/\\\\}" || continue; ` +
	`[ "$(systemctl is-enabled -- "$unit")" = disabled ] || continue; found=yes; ` +
	`systemctl enable --no-reload -- "$unit" || { failed=yes; systemctl start --no-block -- "$unit"; }; done; ` +
	`[ -z "$found" ] || { systemctl daemon-reload; systemctl start --no-block default.target; }; ` +
	`[ -n "$failed" ] || rm -f ` + guardLink + " " + GuardPath

// guard is the writes that leave a guard of these units, on a node whose currentconfig names onConfig.
func guard(onConfig string, units []string) []Write {
	if _, _, rendered := SplitRenderedName(onConfig); !rendered {
		onConfig = "unknown"
	}
	command := "/bin/bash -c '" + guardScript + "' guard " + onConfig
	for _, unit := range units {
		// A valid name holds nothing else that systemd would interpret.
		if unitName.MatchString(unit) {
			command += " " + unit
		}
	}
	contents := `[Unit]
Description=Enable the units that the update of a reset may have left disabled
DefaultDependencies=no
After=local-fs.target
Before=sysinit.target shutdown.target
Conflicts=shutdown.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=120
ExecStart=` + strings.NewReplacer("$", "$$", `\`, `\\`).Replace(command) + `

[Install]
WantedBy=multi-user.target
`
	return []Write{{Path: GuardPath, Mode: unitMode, Contents: []byte(contents)}, {Path: guardLink, Link: GuardPath}}
}
