package effects

import (
	"slices"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/generated"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// noteBuild says what a new config means for the image of a layered pool.
func noteBuild(p *poolPreview, old, next *mco.Config) {
	switch _, edited := osConfigEdit(p); {
	case edited:
	case p.LayeringKnown && p.OSConfigOf(p.Name) == nil:
		p.because("some of its nodes have a layered image, and go back to the stock OS since the pool has no MachineOSConfig")
	case mco.NeedsNewImage(p.renderer.defaults.Release, old, next):
		p.startsBuild("the pool uses image layering, so its nodes first wait for a new image to be built")
	default:
		p.because("the pool uses image layering, and keeps its image for this change")
	}
}

func (p *poolPreview) startsBuild(why string) {
	p.Build = true
	p.because("%s", why)
	if blocker := mco.BuildBlocker(p.base); blocker != "" && blocker != "RenderDegraded" && !p.isNew {
		p.because("the operator starts no build while the pool is %s; see %s", blocker, p.Advice.MCO("doctor pool/{name}", p.Name))
	}
}

// osConfigEdit finds the edit that gives the pool another image, or none.
func osConfigEdit(p *poolPreview) (mco.Edit, bool) {
	for _, edit := range p.proposal.edits {
		if edit.Kind == mco.KindOSConfig && (edit.ChangesSpec() || edit.AsksRebuild()) && (p.isNamedBy(edit.Live) || p.isNamedBy(edit.Wanted)) {
			return edit, true
		}
	}
	return mco.Edit{}, false
}

func (p *poolPreview) isNamedBy(config *mco.Object) bool {
	return generated.Reaches(config, p.next.Pool(p.Name), nil)
}

// applyOSConfig adds what a MachineOSConfig does. That leaves the rendered config as it is.
func applyOSConfig(p *poolPreview) {
	edit, edited := osConfigEdit(p)
	if !edited || (p.Verdict != OK && p.Verdict != Unchanged) {
		return
	}
	release, newConfig := p.release(), p.Rendered != p.base.Status.Configuration.Name && !p.isNew
	switch {
	case !p.isNamedBy(edit.Wanted):
		p.because("%s takes the pool out of image mode: each node goes back to the stock OS and repeats its first boot, so expect two reboots", edit)
		lost := "the images of its earlier builds"
		if mco.MayBeBefore(release, "5.0") {
			lost = "all its images, even those that nodes still run or have yet to pull"
		}
		p.warn("images-deleted", "once %s is gone, the operator deletes from the registry %s; copy those that you may need first", edit, lost)
	case !p.Layered(p.Name, p.members...):
		p.startsBuild(edit.String() + " takes the pool into image mode: an image is built, and each node reboots into it")
	default:
		p.startsBuild("for " + edit.String() + " a new image is built, and each node reboots into it")
		if newConfig && keepsImage(p) {
			p.warn("containerfile-skipped", "pool/%s also gets a config that needs no build, and the operator may then keep the old image "+
				"in spite of %s; let one change reach every node before you apply the other", p.Name, edit)
		}
	}
	if rhel := mco.Filter(p.members, mco.Node.RHEL); len(rhel) > 0 && p.Build {
		p.Failures = append(p.Failures, lint.Warning{ID: "layering-needs-coreos",
			Message: "image mode needs CoreOS, which " + mco.ListNames(mco.NodeNames(rhel)) + " does not run; move that to another pool"})
	}
	p.Verdict, p.Nodes = OK, len(p.members)
	if !p.Captured.Nodes {
		p.Nodes = int(p.base.Status.MachineCount)
	}
	p.Reboot, p.Drain, p.Actions = true, !slices.ContainsFunc(p.members, mco.Node.SingleReplica), []string{string(operatorv1.RebootStatusAction)}
}

// keepsImage compares as the builder does: the config that the pool last finished with the new target.
func keepsImage(p *poolPreview) bool {
	finished := p.Bodies[p.base.Status.Configuration.Name]
	if finished == nil || p.Rendered == "" {
		return false
	}
	next, err := p.renderer.render(p.Name, p.sources)
	return err == nil && !mco.NeedsNewImage(p.release(), finished, next)
}

func warnOfOSConfigs(f *previewer) {
	for _, edit := range f.proposal.edits {
		if edit.Kind != mco.KindOSConfig || edit.Wanted == nil {
			continue
		}
		pool := mco.OSConfigSpecOf(edit.Wanted).MachineConfigPool.Name
		if f.next.Pool(pool) == nil {
			f.warnings.Addf("no-effect", "%s: there is no pool/%s, so nothing is built; check its name", edit.Place("spec.machineConfigPool.name"), pool)
		}
	}
}

// releaseWaitingImage adds the reboot for an image that waits behind a pause which the proposal ends.
func releaseWaitingImage(p *poolPreview) {
	image := p.ImageOf(p.base)
	// An image that is yet to be built for another config may turn out to be the one that the node has.
	behind := mco.Filter(p.members, func(n mco.Node) bool {
		return image.Differs(n.Image()) && (image.Ready() || n.Current() == p.base.Spec.Configuration.Name)
	})
	if !p.unpauses() || len(behind) == 0 || (p.Verdict != Unchanged && p.Verdict != OK) {
		return
	}
	p.Verdict, p.Nodes = OK, max(p.Nodes, len(behind))
	p.Reboot, p.Drain, p.Actions = true, true, []string{"Reboot"}
	p.because("unpausing releases a new layered image, which drains and reboots %s", mco.Count(len(behind), "node"))
}

// noteNewcomersImage adds the reboot of nodes that move in with another image than the pool's, whatever their configs have in common.
func noteNewcomersImage(p *poolPreview, nodes []mco.Node) {
	image := p.ImageOf(p.next.Pool(p.Name))
	nodes = mco.Filter(nodes, func(n mco.Node) bool { return image.Differs(n.Image()) })
	if len(nodes) == 0 || p.Verdict != OK {
		return
	}
	p.Reboot, p.Drain, p.Actions = true, !nodes[0].SingleReplica(), []string{string(operatorv1.RebootStatusAction)}
	p.because("the move changes the layered image of %s, which takes a reboot", mco.ListNames(mco.NodeNames(nodes)))
}
