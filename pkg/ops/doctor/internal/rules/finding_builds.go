package rules

import (
	"cmp"
	"slices"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

const buildFailed = "image-build-failed"

var _ = register(rule{
	ID: buildFailed, Order: 14, Find: findFailedBuilds,
	Meaning: "The on-cluster build of a pool's image has failed, or cannot start because of its MachineOSConfig.",
	Remedy:  "Shows the build's log, and the MachineOSConfig.",
}, rule{
	ID: "pinned-images-failed", Order: 16, Find: findFailedPins,
	Meaning: "A pool is PinnedImageSetsDegraded.",
	Remedy:  "Shows the PinnedImageSets, and the nodes' reports.",
})

const buildContainer = "image-build"

// FailedBuilds lists those that are the present build of their MachineOSConfig. Earlier ones are kept, and no longer matter.
func FailedBuilds(f Facts) (failed []*mcfgv1.MachineOSBuild) {
	present := map[string]*mcfgv1.MachineOSBuild{}
	for _, build := range f.OSBuilds {
		if other := present[build.Spec.MachineOSConfig.Name]; other == nil || other.CreationTimestamp.Before(&build.CreationTimestamp) {
			present[build.Spec.MachineOSConfig.Name] = build
		}
	}
	for _, config := range f.OSConfigs {
		if i := slices.IndexFunc(f.OSBuilds, func(b *mcfgv1.MachineOSBuild) bool { return b.Name == config.Annotations[mco.CurrentBuildKey] }); i >= 0 {
			present[config.Name] = f.OSBuilds[i]
		}
	}
	for _, build := range sorted(present) {
		if failureOf(build) != "" {
			failed = append(failed, build)
		}
	}
	return failed
}

func failureOf(build *mcfgv1.MachineOSBuild) string {
	for _, kind := range []mcfgv1.BuildProgress{mcfgv1.MachineOSBuildFailed, mcfgv1.MachineOSBuildInterrupted} {
		if meta.IsStatusConditionTrue(build.Status.Conditions, string(kind)) {
			return string(kind) + ": " + mco.PlainReason(meta.FindStatusCondition(build.Status.Conditions, string(kind)).Message)
		}
	}
	return ""
}

// JobOf names the Job of a build.
func JobOf(build *mcfgv1.MachineOSBuild) string {
	if builder := build.Status.Builder; builder != nil && builder.Job != nil && builder.Job.Name != "" {
		return builder.Job.Name
	}
	return "build-" + build.Name
}

// podOfBuild is the last try of the Job, or nil.
func podOfBuild(e *exam, build *mcfgv1.MachineOSBuild) *corev1.Pod {
	pods := mco.Filter(e.BuildPods, func(pod *corev1.Pod) bool {
		return cmp.Or(pod.Labels[batchv1.JobNameLabel], pod.Labels["job-name"]) == JobOf(build) ||
			slices.ContainsFunc(pod.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Name == JobOf(build) })
	})
	if len(pods) == 0 {
		return nil
	}
	return slices.MaxFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
}

var (
	// quotedStep is a line of the Containerfile, which may hold anything.
	quotedStep    = pattern(`(at STEP "\w+).*"(: )`)
	shellError    = pattern(`^(\S+ )?\S*sh: (line )?(\d+: )?[\w./-]+: (command not found|not found|No such file or directory|Permission denied)$`)
	namedBuild    = pattern(`MachineOSBuild:? "?([a-z0-9.-]+)`)
	namedOSConfig = pattern(`MachineOSConfig "?([a-z0-9.-]+)"?[: ]`)
	namedSecret   = pattern(`[sS]ecrets? "([a-z0-9.-]+)"|secret ([a-z0-9.-]+) (?:from|is|not)`)
)

func findFailedBuilds(e *exam) {
	for _, build := range FailedBuilds(e.Facts) {
		f := reportBuild(e, build.Spec.MachineOSConfig.Name, failureOf(build), JobOf(build)).about("machineosbuild", build.Name)
		f.show("machineosbuild/%s is %s", build.Name, failureOf(build))
		if pod := podOfBuild(e, build); pod != nil {
			log := quotedStep().ReplaceAllString(e.Logs[Log{Pod: pod.Name, Container: buildContainer}], `$1 ..."$2`)
			showLog(f, "the build's", log, func(line string) bool { return errorLine().MatchString(line) || shellError().MatchString(line) })
			lookUp(inABuild, strings.Join(lastLines(log, 3, errorLine().MatchString), " ")).suggest(f, "the build's")
		}
	}
	for _, pool := range e.Pools {
		if condition := cmp.Or(mco.ConditionOf(pool, "ImageBuildDegraded"), mco.ConditionOf(pool, "BuildFailed")); condition.Type != "" {
			message, job := mco.PlainReason(condition.Message), ""
			if build := captured(namedBuild, message); build != "" {
				job = "build-" + build
			}
			reportBuild(e, osConfigOf(e, pool), message, job).about("pool", pool.Name).show("pool/%s is %s: %s", pool.Name, condition.Type, message)
		}
	}
	for _, config := range e.OSConfigs {
		if meta.IsStatusConditionTrue(config.Status.Conditions, "Degraded") {
			message := mco.PlainReason(meta.FindStatusCondition(config.Status.Conditions, "Degraded").Message)
			reportBuild(e, config.Name, message, "").show("machineosconfig/%s is Degraded: %s", config.Name, message)
		}
	}
	if known := operatorSays(e); known.finding == buildFailed {
		message := textOf(operatorTrouble(e))
		showOperator(e, reportBuildOf(e, captured(namedOSConfig, message), known, message, ""))
	}
}

// osConfigOf falls back on the pool's name, which the API demands of a MachineOSConfig.
func osConfigOf(e *exam, pool *mco.Pool) string {
	if i := slices.IndexFunc(e.OSConfigs, func(c *mcfgv1.MachineOSConfig) bool { return c.Spec.MachineConfigPool.Name == pool.Name }); i >= 0 {
		return e.OSConfigs[i].Name
	}
	return pool.Name
}

func reportBuild(e *exam, config, message, job string) *Finding {
	return reportBuildOf(e, config, lookUp(inABuild, message), message, job)
}

// reportBuildOf gives one finding for each MachineOSConfig, however many objects tell of its failure.
func reportBuildOf(e *exam, config string, known operatorError, message, job string) *Finding {
	earlier := mco.Filter(e.findingsOf(e.id), func(f *Finding) bool { return f.names("machineosconfig", config) })
	if len(earlier) > 0 {
		return earlier[0]
	}
	f := e.report(Error, "The image of machineosconfig/%s is not built%s", cmp.Or(config, "NAME"), known.because())
	for _, other := range mco.Filter(e.OSConfigs, func(c *mcfgv1.MachineOSConfig) bool { return c.Name == config }) {
		f.about("pool", other.Spec.MachineConfigPool.Name)
	}
	ran := job != "" && !strings.Contains(message, "ecret")
	if !ran {
		known.advise(f)
	}
	if secret := captured(namedSecret, message); secret != "" {
		f.about("secret", secret).advise("It needs secret/%s in namespace %s.", secret, mco.Namespace)
		f.run(e.Advice.Kube("get secret -n {name} {name}", mco.Namespace, secret))
	}
	if ran {
		f.advise("The error is in the log of the Job's %s container. A change to the MachineOSConfig's Containerfile or secrets starts a new build.",
			buildContainer)
		f.run(e.Advice.Kube("logs -n {name} job/{name} -c {name} --tail=100", mco.Namespace, job, buildContainer))
	} else if known.step == "" {
		f.run(e.Advice.Kube("logs -n {name} deployment/{name} --tail=100", mco.Namespace, builderName))
	}
	f.advise("The nodes keep their present image, and need no repair.")
	if config == "" {
		f.run(e.Advice.Kube("get machineosconfigs -o yaml"))
	} else {
		f.about("machineosconfig", config).run(e.Advice.Kube("get machineosconfig {name} -o yaml", config))
	}
	return f
}

func findFailedPins(e *exam) {
	for _, pool := range e.Pools {
		if condition := mco.ConditionOf(pool, mcfgv1.MachineConfigPoolPinnedImageSetsDegraded); condition.Type != "" {
			message := mco.PlainReason(condition.Reason + " " + condition.Message)
			known := lookUp(inPins, message)
			f := e.report(Error, "pool/%s cannot pin its images%s", pool.Name, known.because()).about("pool", pool.Name)
			f.show("PinnedImageSetsDegraded: %s", message)
			known.advise(f)
			f.advise("Each node's MachineConfigNode has its own error.")
			f.run(e.Advice.Kube("get pinnedimagesets,machineconfignodes -o yaml"))
		}
	}
}
