package effects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
)

// update adds what a running node goes through to get from old to next.
func (p *poolPreview) update(old, next *mco.Config) {
	if refuse(p, old, next) {
		return
	}
	p.inspect(old, next)
	release := p.renderer.defaults.Release
	disruption, err := mco.DisruptionOf(old, next, p.policy())
	if err != nil {
		p.reject(Invalid)
		p.because("every node would fail on it: %v", err)
		return
	}
	explain(p, disruption)
	warnOfRHEL(p, disruption)
	if p.Policy == nil && !mco.ReleaseBefore(release, "4.17") && len(disruption.Files)+len(disruption.Units) > 0 {
		p.because("the cluster's node disruption policy could not be read, so the release's default is assumed")
	}
	if p.Layered(p.Name, p.members...) {
		noteBuild(p, old, next)
		if mco.ReleaseBefore(release, "4.20") {
			disruption.Reboot = true
			p.because("before 4.20, every change to a layered pool reboots it")
		}
	} else if p.LayeredUnread {
		p.because("the MachineOSConfigs could not be read, so the pool may use image layering, which builds an image first and may reboot")
	}
	p.Reboot = p.Reboot || disruption.Reboot
	p.Drain = p.Drain || disruption.Drain || disruption.Reboot
	p.Files = union(p.Files, disruption.Files)
	p.Units = union(p.Units, disruption.Units)
	p.Actions = union(p.Actions, actionNames(disruption.Actions))
	if p.Reboot {
		p.Actions = []string{string(operatorv1.RebootStatusAction)}
	}
	// A rollout drains added workers itself, and goes by Drain where there is no reboot.
	if p.Drain && len(p.members) > 0 && p.members[0].SingleReplica() && (len(p.members) == 1 || p.Reboot) {
		p.Drain = false
		p.because("the operator drains no node of a cluster with one control-plane node")
	}
	if p.Reboot && len(p.Changes) > 0 && !slices.ContainsFunc(p.Changes, func(c diff.Change) bool { return c.Status != diff.Rewritten }) {
		p.warn("needless-reboot", "pool/%s would reboot although no byte on disk changes: %s is only written differently "+
			"(encoding, compression or a default spelt out); keep the old spelling, or add this to a change that reboots anyway",
			p.Name, mco.ListNames(slices.Concat(p.Files, p.Units)))
	}
}

// inspect adds what the operator does not look for.
func (p *poolPreview) inspect(old, next *mco.Config) {
	p.Failures = withNew(p.Failures, slices.Concat(lint.Failures(old, next), lint.KernelFailures(old, next, p.members))...)
	p.BadCredentials = withNew(p.BadCredentials, lint.BadCredentials(old, next)...)
}

func withNew(warnings []lint.Warning, more ...lint.Warning) []lint.Warning {
	var all lint.Warnings
	all.Add(slices.Concat(warnings, more)...)
	return all.List()
}

func (p *poolPreview) policy() mco.Policy {
	if p.Policy != nil {
		return *p.Policy
	}
	return mco.BuiltInPolicy(p.renderer.defaults.Release)
}

func union(a, b []string) []string { return sets.List(sets.New(a...).Insert(b...)) }

func actionNames(actions []mco.Action) []string {
	var names []string
	for _, action := range actions {
		names = append(names, mco.ActionName(action))
	}
	return names
}

// explain gives a reason for each effect, with the changes that have it.
func explain(p *poolPreview, disruption mco.Disruption) {
	subjects := map[string][]string{}
	for _, cause := range disruption.Causes {
		// A reboot takes the place of all else.
		if !disruption.Reboot || slices.ContainsFunc(cause.Actions, func(a mco.Action) bool { return a.Type == operatorv1.RebootStatusAction }) {
			effect := Describe(actionNames(cause.Actions), disruption.Drain && !disruption.Reboot)
			subjects[effect] = append(subjects[effect], cause.Subject)
		}
	}
	for _, effect := range slices.Sorted(maps.Keys(subjects)) {
		p.because("%s, for the change to %s", effect, mco.ListNames(subjects[effect]))
	}
}

// Describe puts actions into words. Special, for registries.conf, drains unless the change only adds.
func Describe(actions []string, drains bool) string {
	var words []string
	for _, action := range actions {
		kind, service, _ := strings.Cut(action, ":")
		switch operatorv1.NodeDisruptionPolicyStatusActionType(kind) {
		case operatorv1.NoneStatusAction:
		case operatorv1.DaemonReloadStatusAction:
			words = append(words, "reload systemd")
		case operatorv1.SpecialStatusAction:
			if drains && !slices.Contains(words, "drain") {
				words = append(words, "drain")
			}
			words = append(words, "reload crio.service")
		default:
			words = append(words, strings.TrimSpace(strings.ToLower(kind)+" "+service))
		}
	}
	return cmp.Or(strings.Join(slices.Compact(words), ", "), "no disruption")
}

// refuse reports whether only a first boot could make the change, and names each field.
func refuse(p *poolPreview, old, next *mco.Config) bool {
	fields, err := mco.Irreconcilable(old, next, p.Tolerated)
	if err == nil && mco.ReleaseBefore(p.renderer.defaults.Release, "4.13") && mco.ChangesPassword(old, next) {
		fields = append(fields, "passwd.users")
	}
	losesCore := mco.ReleaseBefore(p.renderer.defaults.Release, "4.14") && hasCredentials(old) && !hasCredentials(next)
	if err != nil || len(fields) == 0 && !losesCore {
		return p.Verdict == Irreconcilable
	}
	p.reject(Irreconcilable)
	p.noDisruption()
	p.Files, p.Units = []string{}, []string{}
	if losesCore {
		p.because("before 4.14, nodes refuse to lose user core; keep a config that gives it an SSH key")
	}
	forNewMachines := false
	for _, field := range fields {
		place := culprits(p, func(c *mco.Config) bool { return p.isProposed(c) && mco.SetsFirstBootField(c, field) }, mco.SpecField(field))
		switch {
		case field == "fips":
			p.because("%s: FIPS mode is chosen when a cluster is installed, and cannot change afterwards", place)
		case strings.HasSuffix(field, ".append"):
			p.because("%s: %s", place, lint.NoAppend)
		case strings.HasPrefix(field, "storage.files["):
			p.because("%s: the daemon's force file cannot be shipped in a config; use the reset command", place)
		default:
			forNewMachines = true
			p.because("%s: only a first boot can apply this%s", place, alternatives[field])
		}
	}
	if forNewMachines {
		p.because("to give it to new machines, make a pool for them with %s", p.Advice.MCO("pool create NAME -f FILE"))
	}
	return true
}

func hasCredentials(config *mco.Config) bool {
	parsed := lint.ParsedOrEmpty(config)
	return len(parsed.SSHKeys()) > 0 || parsed.PasswordHash() != ""
}

var alternatives = map[string]string{
	"kernelArguments":     "; running nodes take spec.kernelArguments",
	"storage.directories": "; the folders of a file are made with it",
	"passwd.users":        "; running nodes take only the keys of user core and, from 4.13, its password",
}

// culprits names the field in the sources that match or, with none, the rest of the change.
func culprits(p *poolPreview, matches func(*mco.Config) bool, field string) string {
	var places []string
	const most = 8
	matching := mco.Filter(p.sources, matches)
	for _, source := range matching[:min(len(matching), most)] {
		places = append(places, p.where(source, field))
	}
	if len(matching) > most {
		places = append(places, fmt.Sprint(len(matching)-most, " more"))
	}
	if len(places) > 0 {
		return strings.Join(places, " and ")
	}
	kept := sets.New(p.sources...)
	for _, source := range p.old {
		if !kept.Has(source) {
			places = append(places, "machineconfig/"+source.Name)
		}
	}
	if len(places) > 0 {
		return field + ", which " + mco.ListNames(places) + " would no longer set"
	}
	return field + " of pool/" + p.Name
}
