package reset

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

var errJustRebooted = errors.New("the node has just rebooted and the API does not know yet; run the command again in a minute")

// facts is all that the reset of one node is planned from. The checks and decide are pure functions of it.
type facts struct {
	place
	toConfig, toImage string
	mode              Mode
	// duringDrain is set if the user has skipped update-in-flight, and anyKernelArguments if os-state.
	duringDrain, anyKernelArguments bool

	now      time.Time
	snapshot *mco.Snapshot
	node     mco.Node
	pool     *mco.Pool
	// earlier is the record that was found, even one that is being replaced.
	earlier *state.Reset
	// record is the earlier one if resuming is set, and otherwise a new one.
	record   state.Reset
	resuming bool
	// watchOnly is set if the earlier run's reboot has begun. Nothing below is read then, but for the target.
	watchOnly bool

	disk      diskState
	accessErr error

	// targetName and targetWhy are set even if target is nil, for which targetErr gives the reason.
	targetName, targetWhy string
	target                *mco.Config
	targetErr             error
	// image goes with the target on a layered node, unless imageErr says why there is none.
	image    string
	imageErr error
	// old is what the daemon will update from: the config on the disk, or else the annotated one.
	old *mco.Config
	// restore lists the missing configs to bring back, and repoint is the config to name in place of a missing current one.
	restore []*missingconfig.Finding
	repoint string
	// daemonDown is why the agent has to write the target itself, if so.
	daemonDown error

	// tolerated are the first-boot changes that the cluster lets a running node ignore.
	tolerated []operatorv1.IrreconcilableValidationOverridesStorage
	// configs is what is wrong with the target, and with the updates that the reset releases.
	configs preflight.Configs
	losses  []preflight.Loss

	units     ondisk.Update
	unitsErr  error
	survey    survey
	surveyErr error
	firstBoot firstBootFacts
}

// diskState is the first reading of the node.
type diskState struct {
	read    bool
	system  node.System
	cmdline string
	// vital has the state of CRI-O and the kubelet.
	vital ondisk.Disk
	// config is currentconfig, or nil if that is absent or damaged.
	config  *mco.Config
	damaged bool
	rescued *ondisk.Rescued
	// image is currentimage, which the daemon believes over the annotation.
	image string
}

// bootID prefers the node's own answer to the API's.
func (f *facts) bootID() string { return cmp.Or(f.disk.system.BootID, f.node.BootID()) }

// oldName is "" if the old config is unknown.
func (f *facts) oldName() string { return cmp.Or(f.old, &mco.Config{}).Name }

// mustPause reports whether the operator would send the node back to the pool's target.
func (f *facts) mustPause() bool {
	image := f.snapshot.ImageOf(f.pool)
	return f.target != nil && !f.pool.Spec.Paused && (f.target.Name != f.pool.Spec.Configuration.Name || (image.Ready() && image.Image != f.image))
}

// goal is the target, with its image.
func (f *facts) goal() mco.System { return mco.System{Config: f.target.Name, Image: f.image} }

func (f *facts) reviving() bool { return f.daemonDown != nil && f.mode == Reapply }

func (f *facts) onlyMaster() bool { return f.snapshot.SingleNode() && f.node.ControlPlane() }

// triggeredEarlier reports whether the interrupted run may have started the daemon's update.
func (f *facts) triggeredEarlier() bool { return f.resuming && f.earlier.Triggered }

// daemonActsOnReset turns the availability check off, since to refuse then would only leave the update unwatched.
func (f *facts) daemonActsOnReset() bool {
	return f.triggeredEarlier() && f.node.Updating() && f.node.Ready()
}

// unreachable reports a reading that failed on a node which the interrupted run may have rebooted.
func (f *facts) unreachable() bool {
	err := errors.Join(f.accessErr, f.unitsErr, f.surveyErr, f.firstBoot.err, f.firstBoot.pullErr)
	failed := errors.Is(err, node.ErrUnreachable) || errors.Is(err, errJustRebooted)
	return failed && f.sameCommand() && f.earlier.Triggered && (f.node.Ready() || f.node.Updating())
}

func (f *facts) restoredNames() (names []string) {
	for _, finding := range f.restore {
		names = append(names, finding.Name)
	}
	return names
}

// updates has the node itself, and those that the operator goes on to update once it is Done and the missing configs are back.
func (f *facts) updates() mco.Updates {
	step := mco.Step{Updates: []mco.Node{f.node}, Restores: f.restoredNames()}
	if f.target != nil {
		step.Frees = step.Updates
	}
	if f.mustPause() {
		step.Pauses = []string{f.pool.Name}
	}
	return f.snapshot.Released(step)
}

// changedSince fails if the node or its pool is no longer as it was when the plan was made.
func (f *facts) changedSince(planned facts) error {
	sameTarget := f.pool.Name == planned.pool.Name && f.pool.Spec.Configuration.Name == planned.pool.Spec.Configuration.Name
	sameTarget = sameTarget && f.snapshot.ImageOf(f.pool).Image == planned.snapshot.ImageOf(planned.pool).Image
	switch {
	case f.record.Rebooted(f.node):
		return errors.New("the node has rebooted since the plan was made")
	case !f.record.Triggered && f.node.Ready() && !planned.node.Ready():
		return errors.New("the node has become Ready since the plan was made")
	case !f.record.Triggered && !f.node.Ready() && planned.node.Ready():
		return errors.New("the node has become NotReady since the plan was made")
	case !sameTarget || (planned.pool.Spec.Paused && !f.pool.Spec.Paused):
		return fmt.Errorf("pool/%s has changed since the plan was made", planned.pool.Name)
	}
	return nil
}

// entriesOf gives none for a config that is unknown or that the daemon could not read either.
func entriesOf(config *mco.Config) []ondisk.Entry {
	if config == nil {
		return nil
	}
	entries, _ := config.Entries()
	return entries
}
