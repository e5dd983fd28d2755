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

// guardScript takes each unit on its own, so that none can fail another. The boot's jobs were
// queued without them, so it asks for the default target again, which keeps their order.
// A unit that cannot be enabled is started all the same, and then the guard stays.
const guardScript = `for unit; do ` +
	`[ "$(systemctl is-enabled -- "$unit")" = disabled ] || continue; found=yes; ` +
	`systemctl enable --no-reload -- "$unit" || { failed=yes; systemctl start --no-block -- "$unit"; }; done; ` +
	`[ -z "$found" ] || { systemctl daemon-reload; systemctl start --no-block default.target; }; ` +
	`[ -n "$failed" ] || rm -f ` + guardLink + " " + GuardPath

// guard is the writes that leave a guard of these units.
func guard(units []string) []Write {
	command := "/bin/sh -c '" + strings.ReplaceAll(guardScript, "$", "$$") + "' guard"
	for _, unit := range units {
		// A valid name holds nothing else that systemd would interpret.
		if unitName.MatchString(unit) {
			command += " " + strings.ReplaceAll(unit, `\`, `\\`)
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
ExecStart=` + command + `

[Install]
WantedBy=multi-user.target
`
	return []Write{{Path: GuardPath, Mode: unitMode, Contents: []byte(contents)}, {Path: guardLink, Link: GuardPath}}
}
