package plan

import (
	"errors"
	"fmt"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// DryRun says how far a change goes.
type DryRun string

// The values of DryRun. The zero value makes the change.
const (
	// DryRunClient stops after showing the plan.
	DryRunClient DryRun = "client"
	// DryRunServer also has the API server admit the writes, and store none.
	DryRunServer DryRun = "server"
)

// DefaultTimeout leaves time for a drain and a bare-metal reboot.
const DefaultTimeout = 45 * time.Minute

// Options is what every change takes. The callbacks may be nil.
type Options struct {
	DryRun     DryRun
	SkipChecks []string
	// Timeout limits the steps, not the wait for confirmation. Zero means 45 minutes.
	Timeout time.Duration
	// Show receives the plan before anything is changed, even if checks failed.
	Show func(Summary)
	// Confirm is asked before a change that disrupts or deletes, and agrees by
	// returning nil. Without it, such a change is refused.
	Confirm func(Summary) error
	// ConfirmRisk is asked first, about each risk that needs a confirmation of
	// its own. Without it, the check of the same name has to be skipped.
	ConfirmRisk func(check, risk string) error
	// Progress receives a line for each event, possibly from several goroutines.
	Progress func(string)
}

func (o Options) validate(c *cluster.Cluster) error {
	switch {
	case o.DryRun != "" && o.DryRun != DryRunClient && o.DryRun != DryRunServer:
		return fmt.Errorf("--dry-run is %q; use none, client or server", o.DryRun)
	case c == nil && o.DryRun == DryRunServer:
		return errors.New("this does not use the API, so there is no server to ask; use --dry-run")
	case c != nil && c.Offline() && o.DryRun != DryRunClient:
		return errors.New("--offline has no server to write to; use it with --dry-run=client")
	case o.Timeout < 0:
		return errors.New("--timeout cannot be negative")
	}
	return nil
}

// Report passes one line of progress on.
func (p *Plan) Report(line string) {
	if p.options.Progress != nil {
		p.options.Progress(line)
	}
}
