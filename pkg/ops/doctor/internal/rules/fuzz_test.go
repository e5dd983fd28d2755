package rules

import (
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

// A reason comes from a node, and parts of it end up in commands that people paste.
func FuzzAReasonNeverBecomesCode(f *testing.F) {
	fixtures.Seed(f,
		`unexpected on-disk state validating against rendered-worker-1: content mismatch for file "/etc/$(a);b"`,
		`failed to create directory "/usr/a'$(a)": read-only file system`,
		"error pulling image a.example.com/$(a)`a`@sha256:1: dial tcp: lookup a.example.com: no such host",
		`missing expected kernel arguments: [a=$(a) b'c]`,
		`machineconfig.machineconfiguration.openshift.io "rendered-$(a);" not found`)
	quoted, lookUp := regexp.MustCompile(`'[^']*'|"'"| && `), regexp.MustCompile(`"\$\(oc get pods [^$();'"]*\)"`)
	f.Fuzz(func(t *testing.T, reason []byte) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a",
			Annotations: map[string]string{ondisk.StateKey: ondisk.StateDegraded, ondisk.ReasonKey: string(reason)}}}
		snapshot := &mco.Snapshot{Nodes: []mco.Node{{Node: node}}}
		snapshot.Captured.Nodes, snapshot.Captured.Configs = true, true
		findings, _ := Run(Facts{Snapshot: snapshot}, Options{})
		if len(findings) == 0 {
			t.Errorf("no finding for %q", reason)
		}
		for _, finding := range findings {
			for _, command := range finding.Remedy {
				if strings.ContainsAny(quoted.ReplaceAllString(lookUp.ReplaceAllString(command, ""), ""), "$`;&'\"\n") {
					t.Errorf("%q gives the command %s", reason, command)
				}
			}
		}
	})
}
