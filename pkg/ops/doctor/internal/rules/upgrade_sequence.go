package rules

import (
	"fmt"
	"regexp"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// Step is one line of a control-plane-only upgrade.
type Step struct {
	Description string `json:"description"` // What it does, in words.
	Command     string `json:"command"`     // A line for a POSIX shell.
}

// legsOf ends a leg at each EUS release, since paused pools have to catch up there.
func legsOf(hops []mco.Minor) (legs [][]mco.Minor) {
	start := 0
	for i, hop := range hops {
		if hop.EUS() {
			legs, start = append(legs, hops[start:i+1]), i+1
		}
	}
	return legs
}

// isOn fails on another release. Without a recommended update to the next minor release, --to-latest takes a patch release.
func isOn(e *exam, release mco.Minor) advice.Command {
	version := e.Advice.Kube("get clusterversion/version -o jsonpath={.status.desired.version}")
	return version.Into(advice.Local("grep {text}", "^"+regexp.QuoteMeta(release.String()+".")))
}

// sequence checks again in the line of each hop, so that no hop starts after an earlier line has failed to finish one.
func sequence(e *exam) []Step {
	u, steps := e.Upgrade, []Step{}
	pools := mco.Filter(e.Pools, func(p *mco.Pool) bool { return waitsOutUpgrade(e, p) && (p.Spec.Paused || !u.Arrived) })
	if len(pools) == 0 {
		return steps
	}
	add := func(command advice.Command, description string, args ...any) {
		line, err := command.Line()
		if err != nil {
			e.note("no command is given for a step of the sequence, because %v", err)
		}
		steps = append(steps, Step{fmt.Sprintf(description, args...), line})
	}
	catchUp := func(release mco.Minor) {
		for _, pool := range pools {
			add(isOn(e, release).Then(e.Advice.MCO("rollout start pool/{name}", pool.Name), e.Advice.MCO("pool unpause {name}", pool.Name)),
				"Take pool/%s to %s through a canary, with one reboot of each node, and unpause it", pool.Name, release)
		}
	}
	checks := hastyHealthChecks(e)
	for _, check := range checks {
		add(pauseHealthCheck(e, check.Name), "Pause machinehealthcheck/%s", check.Name)
	}
	for i, leg := range legsOf(u.Hops) {
		end := leg[len(leg)-1]
		add(e.Advice.OC("adm upgrade channel eus-{name}", end.String()), "Choose the channel that leads to %s", end)
		for _, pool := range mco.Filter(pools, func(p *mco.Pool) bool { return i > 0 || !p.Spec.Paused }) {
			add(e.Advice.MCO("pool pause {name}", pool.Name), "Pause pool/%s", pool.Name)
		}
		for _, hop := range leg {
			start := e.Advice.OC("adm upgrade --to-latest")
			if hop == mco.MinorOf(u.To) && u.To != hop.String() {
				start = e.Advice.OC("adm upgrade --to={text}", u.To)
			}
			add(e.Advice.MCO("upgrade check --to={name}", end.String()).Then(start,
				e.Advice.Kube("wait clusterversion/version --for=condition=Progressing --timeout=15m"),
				e.Advice.Kube("wait clusterversion/version --for=condition=Progressing=False --timeout=12h"),
				isOn(e, hop),
			), "Upgrade the control plane to %s, and wait for that. If the line does not end by printing a %[1]s version, run it again", hop)
		}
		catchUp(end)
	}
	if u.Arrived {
		catchUp(mco.MinorOf(u.To))
	}
	for _, check := range checks {
		add(resumeHealthCheck(e, check.Name), "Resume machinehealthcheck/%s", check.Name)
	}
	if mco.MinorOf(u.To).Major == 5 && mco.MinorOf(u.From).Major == 4 {
		e.note("kubelet skew allows a control-plane-only upgrade from 4.22 to 5.2, but ask whether it is supported")
	}
	return steps
}
