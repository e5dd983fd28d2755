package reset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/plan"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops"
)

// HostOptions says which machine to revive, and with what.
type HostOptions struct {
	ops.ChangeOptions
	// Nodes gives the SSH options and the agent.
	Nodes   ops.NodeOptions
	Address string
	// ToConfig names a config on the node or in FromFiles. The default is the
	// only one in FromFiles that is for the node's pool, or else the one that
	// agent install left.
	ToConfig string
	// FromFiles are files, folders or archives. The path "-" reads Stdin.
	FromFiles []string
	Stdin     io.Reader
	// Advice spells the commands that finish the job. The zero value is a plain oc.
	Advice advice.Client
}

// HostResult is what was done, or would be.
type HostResult struct {
	Plan    ops.Plan `json:"plan"`
	Config  string   `json:"config"`            // The rendered config whose files were written.
	SavedTo string   `json:"savedTo,omitempty"` // The folder on the node that holds what was overwritten.
	// Remaining says what is left to do once the API is back.
	Remaining []string `json:"remaining"`
}

// Host writes a config's files over SSH and starts CRI-O and the kubelet. It
// needs no API and does not reboot, so the reset has to be finished with Run.
func Host(ctx context.Context, options HostOptions) (*HostResult, error) {
	if user, address, found := strings.Cut(options.Address, "@"); found {
		options.Nodes.SSH.User, options.Address = user, address
	}
	if err := node.CheckAddress(options.Address); err != nil {
		return nil, fmt.Errorf("--host: %w; for a port, add --ssh-option Port=NUMBER", err)
	}
	if via := options.Nodes.Via; via != "" && via != node.Auto && via != node.SSH {
		return nil, fmt.Errorf("--host works over SSH alone; drop --via=%s", via)
	}
	options.Nodes.Via = node.SSH
	p, err := plan.New(preflight.ResetHost, nil, options.ChangeOptions, "Revive "+options.Address)
	if err != nil {
		return nil, err
	}
	nodes, err := node.NewAccess(nil, options.Nodes, "", p.Report)
	if err != nil {
		return nil, err
	}
	brought, err := copiesInFiles(options)
	if err != nil {
		return nil, fmt.Errorf("--from-file: %w", err)
	}
	h := &hostRescue{Plan: p, client: options.Advice, nodes: nodes, node: mco.Node{Node: &corev1.Node{}}}
	h.node.Name = options.Address
	if err := h.build(ctx, options.ToConfig, brought); err != nil {
		return nil, err
	}
	if err := p.Execute(ctx); err != nil {
		return nil, err
	}
	remaining := h.rescue.Remaining(options.Advice, cmp.Or(h.system.Hostname, options.Address))
	return &HostResult{Plan: p.Summary, Config: h.rescue.Target.Name, SavedTo: h.savedTo, Remaining: remaining}, nil
}

func copiesInFiles(options HostOptions) (copies []ondisk.Copy, err error) {
	files, err := cluster.ConfigLoader(options.Stdin).Load(options.FromFiles)
	if err != nil {
		return nil, err
	}
	for _, object := range files.Objects {
		if _, _, rendered := ondisk.SplitRenderedName(object.Name); rendered && (object.Kind == "" || object.GroupKind == cluster.Configs.GroupKind()) {
			copies = append(copies, ondisk.ParseCopy(object.File, object.JSON))
		}
	}
	if len(options.FromFiles) > 0 && len(copies) == 0 {
		return nil, fmt.Errorf("it holds no rendered MachineConfig; %s prints one, and a healthy node has one in %s",
			options.Advice.Kube("get mc rendered-POOL-HASH -o yaml"), ondisk.CurrentConfigPath)
	}
	return copies, nil
}

type hostRescue struct {
	*plan.Plan
	client  advice.Client
	nodes   *node.Access
	node    mco.Node
	system  node.System
	rescue  ondisk.Rescue
	savedTo string
}

func (h *hostRescue) build(ctx context.Context, name string, brought []ondisk.Copy) error {
	reading, err := h.nodes.Inspect(ctx, h.node, node.Query{Contents: ondisk.RescuePaths, System: true})
	if err != nil {
		return err
	}
	rescue, held := ondisk.NewRescue(reading.Contents)
	if len(held) == 0 {
		return fmt.Errorf("%s holds none of the operator's configs, so it does not look like a node; check the address", h.node.Name)
	}
	h.system = reading.Facts.System
	h.node.Status.NodeInfo.Architecture = h.system.Architecture
	h.rescue = rescue
	chosen, err := chooseCopy(name, h.rescue.Old, held, brought)
	if err != nil {
		return err
	}
	h.rescue.Target = chosen.Rendered
	query := node.Query{Units: slices.Clone(ondisk.VitalUnits)}
	query.Add(h.rescue.Entries())
	if reading, err = h.nodes.Inspect(ctx, h.node, query); err != nil {
		return err
	}
	h.rescue.Disk = reading.Disk
	h.Title += " (" + h.system.Hostname + ") with " + chosen.String()
	nodeAccess.Report(h, h.nodes.HaveAgent(h.node))
	// The agent asks these on a console too, so they are written without Kubernetes.
	for _, verdict := range h.rescue.Verdicts() {
		h.Record(preflight.Info{Name: verdict.Check}, verdict.Problem)
	}
	preflight.Run(ctx, h, []preflight.Overwrite{{Node: h.node.Name, Credentials: h.rescue.Credentials()}})
	h.planSteps()
	return nil
}

// chooseCopy never falls back on the first boot's config, which may be years old.
func chooseCopy(name string, old *ondisk.Rendered, held, brought []ondisk.Copy) (ondisk.Copy, error) {
	all := slices.Concat(brought, held)
	candidates := mco.Filter(brought, func(c ondisk.Copy) bool {
		return c.Rendered != nil && (old == nil || c.Pool() == old.Pool() || len(brought) == 1)
	})
	if len(brought) == 0 {
		candidates = mco.Filter(held, func(c ondisk.Copy) bool { return c.Rendered != nil && c.Path == ondisk.HealthyConfigPath })
	}
	chosen, err := ondisk.CopyNamed(all, name)
	switch {
	case name == "" && len(candidates) > 0 && !slices.ContainsFunc(candidates, func(c ondisk.Copy) bool { return c.Name != candidates[0].Name }):
		return ondisk.CopyNamed(candidates, candidates[0].Name)
	case name == "":
		err = errors.New("it is not known which config the node should have")
	case err == nil:
		return chosen, nil
	}
	lines := []string{err.Error() + "; name one of these with --to-config, or bring one with --from-file:"}
	for _, c := range all {
		lines = append(lines, "  "+c.String())
	}
	return chosen, errors.New(strings.Join(lines, "\n"))
}

func (h *hostRescue) planSteps() {
	request := h.rescue.Marked()
	request.BootID = h.system.BootID
	request.SaveAs = ondisk.NewSavedID("reset", time.Now())
	if changes := h.rescue.Request().Describe(); len(changes) > 0 {
		h.Notef("The agent will %s.", mco.ListNames(changes))
	} else {
		h.Notef("The disk matches this config already.")
	}
	if h.rescue.Layered {
		h.Warnf("%s", ondisk.ImageStays)
	}
	if h.system.DaemonRuns {
		h.Warnf("The daemon is running on this node. If the API is up, %s does the whole job, and checks that no update is under way.",
			h.client.MCO("reset node/{name}", strings.ToLower(h.system.Hostname)))
	}
	h.NeedsConfirmation = true
	description := "Save the files in " + ondisk.SavedPath(request.SaveAs) + ", write the config's, remove any force file, and restart CRI-O and the kubelet"
	h.Add(plan.Step{Description: description, Do: func(ctx context.Context) error {
		response, err := h.nodes.Apply(ctx, h.node, request)
		if len(response.Changed) > 0 {
			h.savedTo = ondisk.SavedPath(request.SaveAs)
		}
		return err
	}})
	h.Add(plan.Step{Description: "Verify that both run, and that the disk matches the config", Do: h.verify})
}

func (h *hostRescue) verify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, revivalTime)
	defer cancel()
	entries := h.rescue.Target.Entries
	query := node.Query{System: true}
	query.Add(entries)
	var reading *node.Reading
	everySecond := retry.Policy{If: func(error) bool { return true }, Delay: time.Second, MaxDelay: time.Second}
	err := everySecond.Do(ctx, func(ctx context.Context) (err error) {
		reading, err = h.nodes.Inspect(ctx, h.node, query)
		if err == nil && !reading.Facts.System.VitalUnitsRun {
			return fmt.Errorf("CRI-O and the kubelet are not both running; see %s on the node", ondisk.VitalLogs)
		}
		return err
	})
	if err != nil {
		return err
	}
	if changes := ondisk.Repair(entries, reading.Disk).Paths(); len(changes) > 0 {
		return errors.New("something on the node has changed these again: " + mco.ListNames(changes))
	}
	return ondisk.UnitsProblem(entries, reading.Disk)
}
