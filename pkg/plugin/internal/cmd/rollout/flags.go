package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/resolve"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/ops/rollout"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	doctorcmd "github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/doctor"
	previewcmd "github.com/oc-mco/oc-mco/pkg/plugin/internal/cmd/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/flags"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// addPool has a command take at most one pool.
func addPool(c *cli.Command, pool *string) {
	flags.Complete(c, 1, flags.Pools)
	c.Args = func(args []string) error {
		if len(args) == 0 {
			return nil
		} else if resolve.IsFile(args[0]) && c.Flags.Lookup("filename") != nil {
			return fmt.Errorf("each file needs its own -f, as in -f %s", args[0])
		}
		return flags.ReadPool(args, pool)
	}
}

// addDriver is for every command that moves nodes.
func addDriver(c *cli.Command, options *rollout.DriverOptions, pool *string) {
	addPool(c, pool)
	flags.WriteNodes(c, &options.Nodes)
	flags.Change(c, &options.ChangeOptions)
	addNote(c, &options.Note)
	addWebhook(c, &options.Webhook)
	options.Timeout = 0
	c.Flags.Lookup("timeout").DefValue = "0s"
	c.Flags.Lookup("timeout").Usage = "Leave the rollout unfinished after this long (default: no limit)"
	options.Diagnosed = func(findings []doctor.Finding) {
		c.Aside(c.ErrOut, func(p *printer.Page) { doctorcmd.View(p, &doctor.Result{Findings: findings}) })
	}
}

func addChange(c *cli.Command, change *rollout.Change) {
	flags.Manifests(c, &change.Files, &change.Kustomizations, &change.FilesDir)
	flags.Deletions(c, &change.Delete, &change.Base)
	flags.ShowSecrets(c, &change.ShowSecrets)
	change.Stdin = c.In
	change.Preview = func(result *preview.Result) {
		c.Aside(c.PlanOut(), func(p *printer.Page) { previewcmd.View(p, result, false) })
	}
}

func addPace(c *cli.Command, batch, maxUnavailable *string, timeout *time.Duration, byDefault time.Duration) {
	c.Flags.StringVar(batch, "batch", "", "Update at most `N|P%` nodes at a time (default: as many as may be unavailable)")
	c.Flags.StringVar(maxUnavailable, "max-unavailable", "", "Use `N|P%` in place of the pool's maxUnavailable, except on the control plane")
	c.Flags.DurationVar(timeout, "node-timeout", byDefault, "How long a node may take to drain, update and become healthy")
	c.Read(func() error { return flags.Refuse(c, *timeout == 0, "must be more than 0", "node-timeout") })
}

func addGatesAndDetach(c *cli.Command, options *rollout.DriverOptions) {
	c.Flags.StringArrayVar(&options.Gates, "gate", nil, "A shell `command` that must exit with 0 for each node. It gets a KUBECONFIG for this cluster only, "+
		"OC_MCO_NODE, OC_MCO_POOL, OC_MCO_CONFIG, OC_MCO_REVISION and any OC_MCO_IMAGE. Start it with 'NAME: ' to name it (repeatable)")
	flags.Detach(c, &options.Detach, &options.PluginImage, "Leave the nodes to a Job in the cluster, and return")
}

func addStrategy(c *cli.Command, options *rollout.DriverOptions, s *rollout.Strategy) {
	addPace(c, &s.Batch, &s.MaxUnavailable, &s.NodeTimeout, rollout.DefaultNodeTimeout)
	addGatesAndDetach(c, options)
	c.Flags.StringSliceVar(&s.Canaries, "canary", []string{"1"}, "The nodes that must pass before the rest start, as `N|NODE,...`; N counts in each pool")
	c.Flags.StringSliceVar(&s.Order, "order", nil, "Start these `NODE,...` first, in this order")
	c.Flags.StringVar(&s.OrderBy, "order-by", "", "Start nodes in the order of this `label` (default: by zone)")
	c.Flags.DurationVar(&s.Soak, "soak", 0, "How long a node must stay healthy before it passes")
	c.Flags.StringVar(&s.Alerts, "gate-alerts", "", "Fail a node if an alert of at least this severity, `warning|critical`, has begun to fire since the start")
	c.Flags.StringSliceVar(&s.IgnoredAlerts, "ignore-alert", nil, "Leave these `NAME,...` out of --gate-alerts")
	c.Flags.StringArrayVar(&s.Queries, "gate-query", nil,
		"A `PromQL` query that must have series, none of them 0, for each node. It takes $NODE, $POOL and a name, as --gate does (repeatable)")
	c.Flags.BoolVar(&s.Manual, "manual", false, "After the canaries, wait for rollout promote")
	c.Flags.StringArrayVar(&s.Windows, "window", nil, `Start nodes only in a window such as "Sat 22:00-04:00 Europe/Berlin" (repeatable)`)
	c.Read(func() error {
		if count, err := strconv.Atoi(strings.Join(s.Canaries, ",")); err == nil {
			s.CanaryCount = count
			s.Canaries = nil
		} else if len(s.Canaries) == 0 || strings.HasSuffix(s.Canaries[0], "%") {
			return errors.New("--canary takes a count, or the names of nodes")
		}
		return cmp.Or(flags.BareNames(s.Canaries, resolve.Node), flags.BareNames(s.Order, resolve.Node))
	})
}

func addNote(c *cli.Command, note *string) {
	c.Flags.StringVar(note, "note", "", "A `text` for colleagues, which rollout status shows")
}

// maxWebhookFile is many times the longest URL of Teams.
const maxWebhookFile = 16 << 10

// addWebhook takes a file, since a command line shows in the shell's history and in the list of processes.
func addWebhook(c *cli.Command, address *string) {
	name := c.Flags.String("webhook-file", "",
		"A `file` with the URL of a Slack or Teams webhook, which gets the start, each wait, failure or revert, and the finish")
	c.Read(func() (err error) {
		if c.Flags.Changed("webhook-file") {
			*address, err = readWebhook(*name)
		}
		return err
	})
}

func readWebhook(name string) (string, error) {
	if strings.Contains(name, "://") {
		return "", errors.New("--webhook-file takes the name of a file that holds the URL, since the URL is a secret")
	}
	file, err := os.Open(name)
	if err != nil {
		return "", fmt.Errorf("--webhook-file: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxWebhookFile+1))
	if err == nil && len(data) <= maxWebhookFile {
		data, err = manifest.ToUTF8(data)
	}
	address := strings.TrimSpace(string(data))
	if err == nil && (address == "" || len(data) > maxWebhookFile) {
		err = errors.New(name + " must hold one URL and nothing else")
	}
	if err != nil {
		return "", fmt.Errorf("--webhook-file: %w", err)
	}
	return address, nil
}
