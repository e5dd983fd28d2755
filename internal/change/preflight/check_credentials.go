package preflight

import (
	"context"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// Overwrite is what a plan overwrites on one node.
type Overwrite struct {
	Node string
	// Credentials are the files that someone has edited there, as ondisk.EditedCredentials finds them.
	Credentials []string
	// Keep is a sentence on how to keep the edit, and LockOut one on the SSH keys that stop working. Both may be empty.
	Keep, LockOut string
}

// Credentials asks before an edited CA, pull secret or SSH key is overwritten, since the edit may be what keeps the node working.
var Credentials = Register(Check[[]Overwrite]{
	Name:      "credentials",
	Question:  "Are the credentials that would be overwritten on the node as the config has them?",
	Commands:  Reset | ResetHost | Repair | Adopt | Rollout,
	Skippable: Every,
	Confirm:   true,
	Run: func(_ context.Context, nodes []Overwrite) error {
		var risks mco.Alike
		for _, o := range nodes {
			if len(o.Credentials) > 0 {
				risks.Add(o.Node, strings.TrimSpace(ondisk.CredentialsWarning(o.Credentials)+" "+o.Keep))
			}
			if o.LockOut != "" {
				risks.Add(o.Node, o.LockOut)
			}
		}
		return risks.Err()
	},
})
