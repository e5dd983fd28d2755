// Package daemon stands in for the machine-config-daemon. It copies its
// behaviour and wording, quirks included, with shorter delays. Never change it
// to suit the product.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// Machine is the node that a daemon manages.
type Machine interface {
	// InitialAnnotations is nil once the node is past bootstrap.
	InitialAnnotations() (map[string]string, error)
	FinishBootstrap() error
	// CleanUpAfterBoot removes Ignition's presets and the earlier deployment.
	CleanUpAfterBoot() error
	// CurrentConfig is nil if the disk has none.
	CurrentConfig() (*mco.Config, error)
	StoreCurrentConfig(*mco.Config) error
	CurrentImage() (string, error)
	StoreCurrentImage(string) error
	Forced() bool
	RemoveForceFile() error
	ValidateOS(*mco.Config) error
	ValidateFiles(*mco.Config) error
	WriteFiles(old, next *mco.Config, forced bool) error
	WriteLogins(old, next *mco.Config) error
	StageOS(old, next *mco.Config, forced bool) error
	Act(mco.Action) error
	// WatchFiles signals when a file of the config is touched, until ctx ends.
	WatchFiles(context.Context, *mco.Config) <-chan struct{}
	// Infof and Errorf write the daemon's log.
	Infof(format string, arguments ...any)
	Errorf(format string, arguments ...any)
	// Announce writes to the journal too.
	Announce(message string)
}

// Daemon is one run of the daemon, from the start of its pod to a reboot.
type Daemon struct {
	Node    string
	Machine Machine
	// Reader is the daemon's service account, and Writer the kubelet's identity.
	Reader, Writer *kube.Clients
	Configs        kube.Cache[*mcfgv1.MachineConfig]
	Pools          kube.Cache[*mcfgv1.MachineConfigPool]

	queue       workqueue.TypedRateLimitingInterface[string]
	started     bool
	updating    atomic.Bool
	stopMonitor context.CancelFunc
	report      report
}

const (
	// MonitorStarted is in the log of a daemon that has validated the disk, or has finished an update without a reboot.
	MonitorStarted = "Config Drift Monitor started"
	// UpdateBegins is in the log once the monitor has stopped for an update.
	UpdateBegins = "Adding SIGTERM protection"
	// UpdateEnds is the last line of an update that needs no reboot.
	UpdateEnds = "Removing SIGTERM protection"
)

var errRebooting = errors.New("rebooting")

type unreconcilableError struct{ error }

// Prepare comes before NodeChanged and Run.
func (d *Daemon) Prepare() {
	d.queue = workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](kube.MinBackoff, kube.MaxBackoff))
}

// NodeChanged is all that wakes the daemon, which so misses a config's deletion. Each call lengthens the back-off.
func (d *Daemon) NodeChanged() { d.queue.AddRateLimited(d.Node) }

// Run syncs until terminated is signalled or the node reboots. A signal during
// an update is dropped; only the end of ctx, a kill, cancels one.
func (d *Daemon) Run(ctx context.Context, terminated <-chan os.Signal) (rebooting bool) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	context.AfterFunc(ctx, d.queue.ShutDown)
	go d.awaitSIGTERM(ctx, terminated, end)
	time.Sleep(kube.StartUp)
	d.queue.Add(d.Node)
	for {
		if _, ended := d.queue.Get(); ended || ctx.Err() != nil {
			return false
		}
		switch err := d.sync(ctx); {
		case ctx.Err() != nil:
			return false
		case errors.Is(err, errRebooting):
			return true
		case err != nil:
			d.degrade(ctx, err)
			d.queue.AddRateLimited(d.Node)
		default:
			d.queue.Forget(d.Node)
		}
		d.queue.Done(d.Node)
	}
}

func (d *Daemon) awaitSIGTERM(ctx context.Context, terminated <-chan os.Signal, end func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-terminated:
			if !d.updating.Load() {
				end()
				return
			}
			d.Machine.Infof("Got SIGTERM, but actively updating")
		}
	}
}

func (d *Daemon) sync(ctx context.Context) error {
	node, err := d.node(ctx)
	if err != nil {
		return err
	}
	if _, err := kube.PoolOf(node, d.Pools.List()); err != nil {
		return err
	}
	if node.Annotations[kube.PostConfigAction] == "Rebooting" {
		if err := d.annotate(ctx, kube.PostConfigAction, ""); err != nil {
			return err
		}
	}
	if !d.started {
		if err := d.start(ctx, node); err != nil {
			return err
		}
		d.started = true
		d.startMonitor(ctx)
		// The real daemon's own writes to its Node wake it once more.
		d.NodeChanged()
		return nil
	}
	if node.Annotations[kube.DesiredDrain] != node.Annotations[kube.LastAppliedDrain] {
		return nil
	}
	current, desired, err := d.annotatedConfigs(node)
	if err != nil {
		return err
	}
	onDisk, err := d.diskConfigOr(current)
	if err != nil {
		return err
	}
	if onDisk.Name == current.Name && onDisk.is(desired) && node.Annotations[kube.State] == "Done" {
		d.reportCondition(ctx, mcfgv1.MachineConfigNodeUpdated, true, "Node "+d.Node+" Updated")
		return nil
	}
	d.reportCondition(ctx, mcfgv1.MachineConfigNodeUpdated, false, "Node "+d.Node+" needs an update")
	if !d.Machine.Forced() {
		if err := d.validate(onDisk); err != nil {
			return err
		}
	}
	return d.update(ctx, onDisk, desired)
}

// start is retried until it succeeds. A missing config stops it before the
// force file is looked at.
func (d *Daemon) start(ctx context.Context, node *corev1.Node) error {
	initial, err := d.Machine.InitialAnnotations()
	if err != nil {
		return err
	}
	if node.Annotations[kube.CurrentConfig] == "" {
		if node, err = d.adoptAnnotations(ctx, initial); err != nil {
			return err
		}
	}
	current, desired, err := d.annotatedConfigs(node)
	if err != nil {
		return err
	}
	// The annotations may change now, and this attempt will not see that.
	if err := d.Machine.CleanUpAfterBoot(); err != nil {
		return err
	}
	if initial != nil {
		if err := errors.Join(d.store(current), d.Machine.FinishBootstrap()); err != nil {
			return err
		}
	}
	if current, err = d.diskConfigOr(current); err != nil {
		return err
	}
	if d.Machine.Forced() {
		d.Machine.Announce("Skipping on-disk validation; " + kube.ForceFile + " present")
		return d.update(ctx, current, desired)
	}
	if err := d.validate(current); err != nil {
		d.startMonitor(ctx)
		return err
	}
	d.Machine.Announce("Validated on-disk state")
	if !current.is(desired) {
		return d.update(ctx, current, desired)
	}
	return d.complete(ctx, current)
}

func (d *Daemon) adoptAnnotations(ctx context.Context, annotations map[string]string) (*corev1.Node, error) {
	if annotations == nil {
		onDisk, err := d.Machine.CurrentConfig()
		if onDisk == nil || err != nil {
			return nil, errors.Join(fmt.Errorf("failed to read initial annotations from %q", kube.InitialAnnotationsFile), err)
		}
		annotations = map[string]string{kube.CurrentConfig: onDisk.Name, kube.DesiredConfig: onDisk.Name, kube.State: "Done"}
	}
	if err := d.Writer.Annotate(ctx, d.Node, annotations); err != nil {
		return nil, err
	}
	return d.node(ctx)
}

func (d *Daemon) annotatedConfigs(node *corev1.Node) (current, desired system, err error) {
	var configs []*mco.Config
	for _, key := range []string{kube.CurrentConfig, kube.DesiredConfig} {
		config, found := d.Configs.Get(node.Annotations[key])
		if !found {
			return current, desired, apierrors.NewNotFound(mcfgv1.Resource("machineconfig"), node.Annotations[key])
		}
		configs = append(configs, kube.ForRules(config))
	}
	return system{configs[0], node.Annotations[kube.CurrentImage]}, system{configs[1], node.Annotations[kube.DesiredImage]}, nil
}

// diskConfigOr lets the disk's currentconfig and currentimage beat the annotations.
func (d *Daemon) diskConfigOr(annotated system) (system, error) {
	onDisk, err := d.Machine.CurrentConfig()
	if onDisk == nil && err == nil {
		return annotated, nil
	}
	image, imageErr := d.Machine.CurrentImage()
	return system{onDisk, image}, errors.Join(err, imageErr)
}

func (d *Daemon) validate(config system) error {
	err := d.Machine.ValidateOS(config.withImage())
	if err == nil {
		err = d.Machine.ValidateFiles(config.Config)
	}
	if err != nil {
		return fmt.Errorf("unexpected on-disk state validating against %s: %w", cmp.Or(config.image, config.Name), err)
	}
	return nil
}

// startMonitor starts the drift monitor, which reports the bare cause and never repairs.
func (d *Daemon) startMonitor(ctx context.Context) {
	config, err := d.Machine.CurrentConfig()
	if d.stopMonitor != nil || config == nil || err != nil {
		return
	}
	ctx, d.stopMonitor = context.WithCancel(ctx)
	touched := d.Machine.WatchFiles(ctx, config)
	d.Machine.Infof(MonitorStarted)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-touched:
				if err := d.Machine.ValidateFiles(config); err != nil && ctx.Err() == nil {
					d.degrade(ctx, err)
				}
			}
		}
	}()
}

func (d *Daemon) degrade(ctx context.Context, cause error) {
	state := "Degraded"
	if errors.As(cause, &unreconcilableError{}) {
		state = "Unreconcilable"
		d.Machine.Errorf("Marking Unreconcilable due to: %v", cause)
	} else {
		d.Machine.Errorf("Marking Degraded due to: %q", cause)
	}
	if err := d.Writer.Annotate(ctx, d.Node, map[string]string{kube.State: state, kube.Reason: fmt.Sprintf("%.2000s", cause)}); err != nil {
		d.Machine.Errorf("Could not update annotation: %v", err)
	}
	d.reportOutcome(ctx, cause)
}

// node waits out an API outage, which the real daemon's cache hides from it.
func (d *Daemon) node(ctx context.Context) (node *corev1.Node, err error) {
	err = kube.Until(ctx, func() error {
		node, err = d.Reader.Core.CoreV1().Nodes().Get(ctx, d.Node, metav1.GetOptions{})
		return err
	})
	return node, err
}

func (d *Daemon) annotate(ctx context.Context, key, value string) error {
	return d.Writer.Annotate(ctx, d.Node, map[string]string{key: value})
}
