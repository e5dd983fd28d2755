package rollout

import (
	"crypto/x509"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
)

// drive is what the Job of --detach runs.
func drive(c *cli.Command) {
	c.Use = "drive JOB"
	c.Cobra.Hidden = true
	var options rollout.DriverOptions
	addDriver(c, &options, nil)
	c.Args = func(args []string) error { return cobra.ExactArgs(1)(c.Cobra, args) }
	c.Run = func() error {
		cluster, err := c.Connection.Open()
		if err != nil {
			return err
		}
		trustPublicCAs()
		// Nobody continues from this log by hand, so it should not say how.
		defer func() { c.Planned = false }()
		return rollout.Drive(c.Context, cluster, c.Flags.Arg(0), options)
	}
}

// trustPublicCAs is for the webhook, since the plugin's image has no CAs. Parsing them takes too long for every command.
var trustPublicCAs = sync.OnceFunc(func() {
	roots := x509.NewCertPool()
	for root := range bundle.Roots() {
		if certificate, err := x509.ParseCertificate(root.Certificate); err == nil {
			roots.AddCertWithConstraint(certificate, root.Constraint)
		}
	}
	x509.SetFallbackRoots(roots)
})
