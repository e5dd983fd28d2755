package reset

import (
	"context"
	"errors"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
)

// policyFacts say whether a watch for requests gets its admission policy.
type policyFacts struct{ waived, unsupported bool }

var requestPolicyCheck = preflight.Register(preflight.Check[*policyFacts]{
	Name:      "request-policy",
	Question:  "Can an admission policy keep a node from asking for its own reset? That needs 4.17. Skipping this creates no policy.",
	Commands:  preflight.Reset,
	Skippable: preflight.Every,
	Run: func(_ context.Context, f *policyFacts) error {
		if f.waived {
			return errors.New("a node's own kubelet can have it drained and rebooted")
		} else if f.unsupported {
			return errors.New("before OpenShift 4.17 nothing keeps a node's own kubelet from making a request; drop --watch, and confirm each request")
		}
		return nil
	},
})
