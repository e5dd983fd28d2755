package rules

import (
	"slices"
	"strings"
)

var (
	refusingPolicy  = pattern(`ValidatingAdmissionPolicy '([a-z0-9.-]+)'(?: with binding '([a-z0-9.-]+)')?`)
	refusingWebhook = pattern(`(?:admission|calling) webhook "([a-z0-9.-]+)"`)
	refusingQuota   = pattern(`(?:exceeded|failed) quota: ([a-z0-9.-]*[a-z0-9])`)
)

// nameRefusers names the policy, webhook or quota behind an API server's refusal, whichever program met it. A drain's finding does that itself.
func nameRefusers(e *exam) {
	for _, f := range e.findings {
		if f.ID == drainBlocked || !slices.ContainsFunc(f.Evidence, func(line string) bool { return containsAny(line, "Policy '", "webhook", "quota") }) {
			continue
		}
		nameRefuser(e, f, strings.Join(f.Evidence, "\n"))
	}
}

func nameRefuser(e *exam, f *Finding, said string) {
	if match := refusingPolicy().FindStringSubmatch(said); match != nil {
		f.about("validatingadmissionpolicy", match[1]).Summary += " (validatingadmissionpolicy/" + match[1] + ")"
		if match[2] != "" {
			f.about("validatingadmissionpolicybinding", match[2])
		}
		f.run(e.Advice.Kube("get validatingadmissionpolicy {name} -o yaml", match[1]))
	} else if name := captured(refusingWebhook, said); name != "" {
		f.Summary += " (webhook " + name + ")"
		f.run(e.Advice.Kube("get validatingwebhookconfigurations,mutatingwebhookconfigurations"))
	} else if name := captured(refusingQuota, said); name != "" {
		f.about("resourcequota", name).Summary += " (resourcequota/" + name + ")"
		f.run(e.Advice.Kube("get resourcequotas --all-namespaces"))
	}
}

// quotedCulprit is the program, repository, packages, address or vSphere object that an error is about.
// The first in a message wins, so a mirror goes before its source, which a disconnected cluster never reaches.
var quotedCulprit = pattern(`exec: "([\w./-]+)": |fork/exec ([\w./-]+): |(?:for|update|rpm-md) repo '([\w.:-]+)'|RPM database: \[([\w .+-]+)\]|` +
	`Mirrors also failed: (?:.*\] ?)?\[([\w.:-]+)/|proxyconnect tcp: dial tcp ([\w.:]+): |(?:needed by|Problem: package) ([\w.+-]+)-[^\s-]+-[^\s-]+|` +
	`dial tcp: lookup ([a-z0-9.-]+)|(?:network|datastore|folder|pool|cluster|datacenter) '([^'\s]+)' not found`)

// nameQuoted lifts that into the summary of a finding whose cause comes from the table, and so names nothing.
func nameQuoted(e *exam) {
	for _, f := range e.findings {
		if !slices.Contains([]string{nodeUpdateFailed, osUpdateFailed, pullFailed, bootImageFailed}, f.ID) || strings.HasSuffix(f.Summary, ")") {
			continue
		}
		if name := captured(quotedCulprit, strings.Join(f.Evidence, "\n")); name != "" && !strings.Contains(f.Summary, name) {
			f.Summary += " (" + name + ")"
		}
	}
}
