package rules

import (
	"slices"
	"time"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = register(rule{
	ID: "image-build-stalled", Order: 15, Stage: breaksLater, Find: findStalledBuilds,
	Meaning: "For longer than `--stuck-after`, a layered pool has waited for a build that does not start, or for an image that is built and not handed out. " +
		"Or its build has run for over an hour.",
	Remedy: "Has the builder look again, or shows its log.",
})

// slowBuild is several times what a build takes that installs packages.
const slowBuild = time.Hour

func findStalledBuilds(e *exam) {
	for _, pool := range e.Pools {
		image := e.ImageOf(pool)
		if !image.Known && e.Layered(pool.Name, e.members[pool]...) {
			findUnreadBuild(e, pool)
		}
		if image.Config == nil || pool.Spec.Configuration.Name == "" || e.reported("machineosconfig", image.Config.Name) {
			continue
		}
		switch phase := mco.PhaseOfBuild(image.Build); {
		case phase.Broken():
		case image.Build != nil && !phase.Ended():
			findSlowBuild(e, pool, image)
		case !e.lasted(lastImageChange(e, pool, image), max(e.StuckAfter, time.Minute)):
		case !image.Ready() && foldIntoBlocker(e, pool):
		case !image.Ready():
			reportIdleBuilder(e, pool, image)
		default:
			findShadowedBuild(e, pool, image)
		}
	}
}

// findUnreadBuild is for a layered pool whose builds were not read. Files lack the kind if there is no build at all.
func findUnreadBuild(e *exam, pool *mco.Pool) {
	slots := slotsOf(e, pool)
	target, _ := e.Config(pool.Spec.Configuration.Name)
	since := slices.MaxFunc([]time.Time{target.CreationTimestamp.Time, lastChange(pool, "spec")}, time.Time.Compare)
	if pool.Spec.Paused || slots.moving || len(slots.waiting) == 0 || len(slots.waiting) < len(e.members[pool]) || e.reported("pool", pool.Name) ||
		target.CreationTimestamp.IsZero() || !e.lasted(since, max(e.StuckAfter, slowBuild)) {
		return
	}
	f := e.report(Error, "pool/%s has waited%s, probably for an image, and no build of it was read", pool.Name, e.forHowLong(since)).about("pool", pool.Name)
	f.show("no node has been told to update to %s", target.Name)
	f.advise("See whether that config has a build, and what the builder says of the pool.")
	if config := e.OSConfigOf(pool.Name); config != nil && config.Annotations[mco.CurrentBuildKey] != "" {
		f.about("machineosconfig", config.Name).show("machineosconfig/%s names machineosbuild/%s", config.Name, config.Annotations[mco.CurrentBuildKey])
		f.advise("If that build does not exist, the builder looks again after %s, and the operator then updates the nodes.", forgetBuild(e, config))
	}
	f.run(e.Advice.Kube("get machineosbuilds"))
	f.run(e.Advice.Kube("logs -n {name} deployment/{name} --tail=100", mco.Namespace, builderName))
}

func forgetBuild(e *exam, config *mco.OSConfig) advice.Command {
	return e.Advice.Kube("annotate machineosconfig {name} {label}-", config.Name, mco.CurrentBuildKey)
}

// foldIntoBlocker reports whether another finding says why the pool is degraded, which is what holds up its builds.
func foldIntoBlocker(e *exam, pool *mco.Pool) bool {
	i := slices.IndexFunc(e.findings, func(f *Finding) bool { return f.Severity == Error && f.names("pool", pool.Name) })
	if i < 0 || mco.BuildBlocker(pool) == "" {
		return false
	}
	e.findings[i].show("as an effect: the operator starts no build for pool/%s while it is %s", pool.Name, mco.BuildBlocker(pool))
	return true
}

// lastImageChange is the latest sign that the builder or the node controller may still be acting on.
func lastImageChange(e *exam, pool *mco.Pool, image mco.PoolImage) time.Time {
	target, _ := e.Config(pool.Spec.Configuration.Name)
	times := []time.Time{target.CreationTimestamp.Time, lastChange(pool, "spec"), lastChange(image.Config, "spec", "annotations", "status")}
	if image.Build != nil {
		times = append(times, lastChange(image.Build, "status"))
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func reportOfImage(e *exam, severity Severity, pool *mco.Pool, image mco.PoolImage, summary string, args ...any) *Finding {
	return e.report(severity, summary, args...).about("pool", pool.Name).about("machineosconfig", image.Config.Name)
}

func findSlowBuild(e *exam, pool *mco.Pool, image mco.PoolImage) {
	build, phase := image.Build, mco.PhaseOfBuild(image.Build)
	age, least := e.forHowLong(build.CreationTimestamp.Time), max(e.StuckAfter, slowBuild)
	if phase == mco.BuildPending {
		least = max(e.StuckAfter, time.Minute)
	}
	if !e.lasted(build.CreationTimestamp.Time, least) {
		e.note("pool/%s waits for its image: %s", pool.Name, image.Wait())
		return
	}
	// The builder gives a build its status as it makes the Job.
	if build.Status.Builder == nil && !slices.ContainsFunc(build.Status.Conditions, func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue }) {
		f := reportIdleBuilder(e, pool, image).about("machineosbuild", build.Name)
		f.Summary += ": the builder has never started its build"
		f.show("machineosbuild/%s has existed%s, and has no Job in its status", build.Name, age)
		return
	}
	f := reportOfImage(e, Warning, pool, image, "The image build of pool/%s has still not reported its end", pool.Name).about("machineosbuild", build.Name)
	f.show("machineosbuild/%s has been %s%s", build.Name, phase, age)
	f.advise("See whether the Job has a pod that runs, and what it is doing. A pod does not start while a secret that the MachineOSConfig names is missing.")
	f.advise("If the Job has ended, the builder has missed that: delete the Job, and %s starts a new build.",
		e.Advice.Kube("annotate machineosconfig {name} {label}=", image.Config.Name, mco.RebuildKey))
	f.run(e.Advice.Kube("describe job -n {name} {name}", mco.Namespace, JobOf(build)))
	f.run(e.Advice.Kube("describe pods -n {name} -l job-name={name}", mco.Namespace, JobOf(build)))
	f.run(e.Advice.Kube("logs -n {name} job/{name} -c {name} --tail=100", mco.Namespace, JobOf(build), buildContainer))
}

func reportIdleBuilder(e *exam, pool *mco.Pool, image mco.PoolImage) *Finding {
	f := reportOfImage(e, Error, pool, image, "pool/%s gets no image, so none of its nodes updates", pool.Name)
	f.show("its target is %s, and %s", pool.Spec.Configuration.Name, image.Wait())
	_, seeds := image.Config.Annotations[mco.PreBuiltImageKey]
	switch blocker := mco.BuildBlocker(pool); {
	case blocker != "":
		f.show("pool/%s is %s", pool.Name, blocker)
		f.advise("The operator starts no build while that lasts, so repair it first.")
		f.run(e.Advice.Kube("describe mcp {name}", pool.Name))
	case image.CurrentBuild() != "" && !image.IsCurrent() && !seeds:
		f.show("machineosconfig/%s still names machineosbuild/%s, which is not a build of that config", image.Config.Name, image.CurrentBuild())
		f.advise("The builder has missed the change, as 4.21 does when a change is reverted midway. Without that annotation it looks again.")
		if !pool.Spec.Paused {
			f.advise("The operator then updates the nodes that are not on the target.")
		}
		f.run(forgetBuild(e, image.Config))
	default:
		f.advise("The cause is not known. See whether the builder runs, and what it says of the pool.")
		f.run(e.Advice.Kube("logs -n {name} deployment/{name} --tail=100", mco.Namespace, builderName))
	}
	return f
}

// findShadowedBuild is for a node controller that takes any build of the target, and waits if that is of an earlier Containerfile.
func findShadowedBuild(e *exam, pool *mco.Pool, image mco.PoolImage) {
	busy := slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return !n.Done() || !n.Schedulable() })
	behind := mco.Filter(e.members[pool], func(n mco.Node) bool { return image.Differs(n.DesiredImage()) })
	// Between two nodes nothing moves for some seconds.
	recent := slices.ContainsFunc(e.members[pool], func(n mco.Node) bool { return e.Now.Sub(n.ReadyChanged()) < e.StuckAfter })
	if pool.Spec.Paused || busy || recent || len(behind) == 0 || (pool.Name == mco.ArbiterPool && e.ArbiterFollowsMasters()) {
		return
	}
	f := reportOfImage(e, Error, pool, image, "pool/%s has its image, but nothing moves %s to it", pool.Name, who(behind))
	f.show("machineosbuild/%s has made %s", image.Build.Name, image.Image)
	if updating := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolUpdating); updating.Message != "" {
		f.show("the pool says: %s", mco.PlainReason(updating.Message))
	}
	if len(e.ImagesOf(pool.Spec.Configuration.Name)) < 2 || !mco.MayBeBefore(e.Release(), "4.21") {
		f.advise("The cause is not known. See whether the controller runs, and what it says of the pool.")
		f.run(controllerLog(e))
		return
	}
	f.show("%s has had several images", pool.Spec.Configuration.Name)
	f.advise("Before 4.21 the node controller may take the build of an earlier Containerfile, and then waits. A rollout moves the nodes itself.")
	f.run(e.Advice.MCO("pool pause {name}", pool.Name), e.Advice.MCO("rollout start pool/{name}", pool.Name), e.Advice.MCO("pool unpause {name}", pool.Name))
}
