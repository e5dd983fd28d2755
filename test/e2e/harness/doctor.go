//go:build unix

package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ops/doctor"
)

// Findings waits for a run of doctor -o json, and demands the exit code that goes with its findings.
func (p *Process) Findings() []doctor.Finding {
	p.t.Helper()
	_ = p.Wait()
	findings := Decode[doctor.Result](p.t, p.Out()).Findings
	p.Exits(min(len(findings), 1))
	return findings
}

// IDs joins the ids of findings with spaces.
func IDs(findings []doctor.Finding) string {
	var ids []string
	for _, finding := range findings {
		ids = append(ids, finding.ID)
	}
	return strings.Join(ids, " ")
}

// Lacks returns a text that the finding does not hold anywhere, or "".
func Lacks(finding doctor.Finding, texts ...string) string {
	if i := slices.IndexFunc(texts, func(text string) bool { return !strings.Contains(fmt.Sprint(finding), text) }); i >= 0 {
		return texts[i]
	}
	return ""
}

// Diagnosed waits until doctor's findings have exactly these ids and the first holds the texts, and returns that one.
func (c Cluster) Diagnosed(flags, ids string, texts ...string) (first doctor.Finding) {
	c.T.Helper()
	c.Eventually(func() error {
		p := c.OC("mco doctor -o json " + flags)
		if p.Wait() != nil && strings.Contains(p.Out(), "the daemon is in an update") {
			return fmt.Errorf("a node was not compared: %s", p.Said())
		}
		findings := p.Findings()
		if len(findings) > 0 {
			first = findings[0]
		}
		if IDs(findings) != ids || Lacks(first, texts...) != "" {
			return fmt.Errorf("want %q with %q, got %+v", ids, texts, findings)
		}
		return nil
	})
	return first
}

// Mend runs a finding's remedy, and waits until doctor finds nothing.
func (c Cluster) Mend(flags string, finding doctor.Finding) {
	c.T.Helper()
	c.Paste(finding)
	c.Diagnosed(flags, "")
}

// Paste runs a finding's remedy in a shell, and agrees to what it asks.
func (c Cluster) Paste(finding doctor.Finding) {
	c.T.Helper()
	for _, command := range finding.Remedy {
		c.Typed(changes.ReplaceAllString(command, "$0 --yes")).Succeeds()
	}
}

var changes = regexp.MustCompile(` mco (reset|restore-rendered|drift|try|pool \S+)`)

// Typed starts a command in a shell, with kubectl in place of an oc that is not there.
func (c Cluster) Typed(command string) *Process {
	c.T.Helper()
	return c.typedIn(".", command)
}

func (c Cluster) typedIn(dir, command string) *Process {
	c.T.Helper()
	if c.Tools.OC == "" {
		command = regexp.MustCompile(`(^\s*|&& |PROXY=\S+ )oc (adm )?`).ReplaceAllString(command, "${1}kubectl ")
	}
	return Start(c.T, c.Env(Bin()), "sh", "-c", `cd "$0" && `+command, dir)
}
