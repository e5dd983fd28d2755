//go:build unix

package harness

import (
	"errors"
	"fmt"
	"strings"
)

// Deny has admission refuse the writes of a resource for which a CEL expression holds, as a managed cluster's webhook does.
// It lasts until the test ends. The trial is a kubectl command line that it refuses.
func (c Cluster) Deny(group, resource, when, trial string) {
	c.T.Helper()
	const message = "this cluster is managed"
	until := func(denied bool) {
		c.Eventually(func() error {
			p := c.Kubectl(trial + " --dry-run=server")
			if _ = p.Wait(); strings.Contains(p.Said(), message) != denied {
				return errors.New("the server has yet to act on the policy: " + p.Said())
			}
			return nil
		})
	}
	c.T.Cleanup(func() { until(false) })
	c.Create(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: managed}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: ["*"], resources: [%q], operations: [CREATE, UPDATE, DELETE]}]},
  validations: [{expression: %q, message: %q}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: managed},
  spec: {policyName: managed, validationActions: [Deny]}}`,
		group, resource, "!("+when+")", message))
	until(true)
}

// Written lists the writes so far.
func (p *Proxy) Written() (calls []string) {
	for _, call := range p.Calls() {
		if call.Writes() {
			calls = append(calls, call.String())
		}
	}
	return calls
}
