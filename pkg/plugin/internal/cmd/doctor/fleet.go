package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
)

func count(findings []doctor.Finding, severity doctor.Severity) int {
	return len(mco.Filter(findings, func(f doctor.Finding) bool { return f.Severity == severity }))
}

func verdictOn(findings []doctor.Finding) fleet.Verdict {
	var ids []string
	for _, finding := range findings {
		if !slices.Contains(ids, finding.ID) {
			ids = append(ids, finding.ID)
		}
	}
	verdict := fleet.Verdict{State: fleet.OK, Summary: strings.Join(ids, ", "), Findings: findings}
	if count(findings, doctor.Error) > 0 {
		verdict.State = fleet.Error
	} else if len(findings) > 0 {
		verdict.State = fleet.Warning
	}
	return verdict
}

func judge(result *doctor.Result) fleet.Verdict {
	verdict := verdictOn(result.Findings)
	if verdict.State == fleet.OK && len(result.Unread) > 0 {
		verdict.Summary = "no problems found in what could be read"
	} else if verdict.State == fleet.OK {
		verdict.Summary = "no problems found"
	}
	return verdict
}

func judgeUpgrade(result *doctor.Readiness) fleet.Verdict {
	verdict, reboots := verdictOn(result.Findings), 0
	for _, estimate := range result.Estimates {
		reboots += estimate.Reboots
	}
	summary := fmt.Sprintf("%s from %s to %s, with about %s", result.Verdict, result.From, result.To, mco.Count(reboots, "reboot"))
	if result.From == "" {
		summary = string(result.Verdict) + ", on an unknown release"
	}
	if len(result.Unread) > 0 {
		summary += ", going by what could be read"
	}
	verdict.Summary = strings.TrimSuffix(summary+": "+verdict.Summary, ": ")
	return verdict
}

func metrics(m *fleet.Metrics, result *doctor.Result) {
	for _, severity := range []doctor.Severity{doctor.Error, doctor.Warning} {
		m.Add("findings", "The number of doctor's findings.", count(result.Findings, severity), "severity", string(severity))
	}
	for _, finding := range result.Findings {
		m.Add("findings_by_id", "The number of doctor's findings of one id.", 1, "id", finding.ID, "severity", string(finding.Severity))
	}
	m.Unread("doctor", result.Unread)
}
