package restore

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// forceFiles says why some of the nodes that need a config could not be searched, or why a file could not be removed.
type forceFiles struct {
	unread  []error
	noAgent error
}

var _ = preflight.Register(preflight.Check[forceFiles]{
	Name: "force-files",
	Question: "Can every node that names the config be searched for a force file, which would reboot it as soon as the config is back? " +
		"Those that are found are removed even if the check is skipped.",
	Commands:  preflight.Restore,
	Skippable: preflight.Every,
	NeedsNode: true,
	Run: func(_ context.Context, f forceFiles) error {
		if len(f.unread) == 0 {
			return f.noAgent
		}
		return fmt.Errorf("a force file would reboot its node at once, and not every node could be searched for one; "+
			"make sure that %s is absent on these:\n%w", ondisk.ForceFilePath, errors.Join(f.unread...))
	},
})
