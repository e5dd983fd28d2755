// Package daemon stands in for the machine-config-daemon. It copies its
// behaviour and wording, quirks included, with shorter delays. Never change it
// to suit the product.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// The real daemon waits 5 s after a node changes, and backs off up to 60 s.
const (
	syncDelay  = 250 * time.Millisecond
	maxBackoff = 2 * time.Second
)

// Machine is the node that a daemon manages.
type Machine interface {
	// InitialAnnotations is nil once the node is past bootstrap.
	InitialAnnotations() (map[string]string, error)
	FinishBootstrap() error
	RemoveRollback()
	// CurrentConfig is nil if the disk has none.
	CurrentConfig() (*mco.Config, error)
	StoreCurrentConfig(*mco.Config) error
	Forced() bool
	RemoveForceFile() error
	ValidateOS(*mco.Config) error
	ValidateFiles(*mco.Config) error
	Write(old, next *mco.Config, forced bool) error
	Act(mco.Action) error
	// WatchFiles signals when a file of the config is touched, until ctx ends.
	WatchFiles(context.Context, *mco.Config) <-chan struct{}
}

// Daemon is one run of the daemon, from the start of its pod to a reboot.
type Daemon struct {
	Node    string
	Machine Machine
	// Reader is the daemon's service account, and Writer the kubelet's identity.
	Reader, Writer *kube.Clients
	Configs        kube.Cache[*mcfgv1.MachineConfig]
	// Changed wakes the daemon when its node or a config changes.
	Changed kube.Signal

	started     bool
	touched     <-chan struct{}
	stopMonitor context.CancelFunc
}

var errRebooting = errors.New("rebooting")

type unreconcilableError struct{ error }

// Run syncs until stop is closed or the node reboots. Stop never cancels an
// update that has started; only the end of ctx, a kill, does.
func (d *Daemon) Run(ctx context.Context, stop <-chan struct{}) {
	d.stopMonitor = func() {}
	defer func() { d.stopMonitor() }()
	backoff := syncDelay
	for due := time.After(0); ; {
		select {
		case <-stop:
			return
		case <-d.touched:
			d.reportDrift(ctx)
		case <-d.Changed:
			if due == nil {
				due = time.After(syncDelay)
			}
		case <-due:
			switch err := d.sync(ctx); {
			case errors.Is(err, errRebooting):
				return
			case err != nil:
				d.degrade(ctx, err)
				due, backoff = time.After(backoff), min(2*backoff, maxBackoff)
			default:
				due, backoff = nil, syncDelay
			}
		}
	}
}

func (d *Daemon) sync(ctx context.Context) error {
	node, err := d.node(ctx)
	if err != nil {
		return err
	}
	if node.Annotations[kube.PostConfigAction] == "Rebooting" {
		if err := d.annotate(ctx, kube.PostConfigAction, ""); err != nil {
			return err
		}
	}
	if !d.started {
		err := d.start(ctx, node)
		d.started = err == nil
		return err
	}
	if node.Annotations[kube.DesiredDrain] != node.Annotations[kube.LastAppliedDrain] {
		return nil
	}
	current, desired, err := d.annotatedConfigs(node)
	if err != nil {
		return err
	}
	onDisk, err := d.diskConfigOr(current)
	if err != nil || (onDisk.Name == current.Name && current.Name == desired.Name && node.Annotations[kube.State] == "Done") {
		return err
	}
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
	d.Machine.RemoveRollback()
	if initial != nil {
		if err := errors.Join(d.Machine.StoreCurrentConfig(current), d.Machine.FinishBootstrap()); err != nil {
			return err
		}
	}
	if current, err = d.diskConfigOr(current); err != nil {
		return err
	}
	if d.Machine.Forced() {
		return d.update(ctx, current, desired)
	}
	if err := d.validate(current); err != nil {
		return err
	}
	if current.Name != desired.Name {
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

func (d *Daemon) annotatedConfigs(node *corev1.Node) (current, desired *mco.Config, err error) {
	var configs []*mco.Config
	for _, key := range []string{kube.CurrentConfig, kube.DesiredConfig} {
		config, found := d.Configs.Get(node.Annotations[key])
		if !found {
			return nil, nil, apierrors.NewNotFound(mcfgv1.Resource("machineconfig"), node.Annotations[key])
		}
		configs = append(configs, kube.ForRules(config))
	}
	return configs[0], configs[1], nil
}

// diskConfigOr lets the disk's currentconfig beat the annotation.
func (d *Daemon) diskConfigOr(annotated *mco.Config) (*mco.Config, error) {
	onDisk, err := d.Machine.CurrentConfig()
	if onDisk == nil && err == nil {
		return annotated, nil
	}
	return onDisk, err
}

func (d *Daemon) validate(config *mco.Config) error {
	err := d.Machine.ValidateOS(config)
	if err == nil {
		err = d.Machine.ValidateFiles(config)
	}
	if err != nil {
		return fmt.Errorf("unexpected on-disk state validating against %s: %w", config.Name, err)
	}
	return nil
}

// reportDrift is the drift monitor: it reports the bare cause and never repairs.
func (d *Daemon) reportDrift(ctx context.Context) {
	config, err := d.Machine.CurrentConfig()
	if config == nil || err != nil {
		return
	}
	if err := d.Machine.ValidateFiles(config); err != nil {
		d.degrade(ctx, err)
	}
}

func (d *Daemon) degrade(ctx context.Context, cause error) {
	log.Printf("%s: %v", d.Node, cause)
	state := "Degraded"
	if errors.As(cause, &unreconcilableError{}) {
		state = "Unreconcilable"
	}
	if err := d.Writer.Annotate(ctx, d.Node, map[string]string{kube.State: state, kube.Reason: fmt.Sprintf("%.2000s", cause)}); err != nil {
		log.Printf("%s: %v", d.Node, err)
	}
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
