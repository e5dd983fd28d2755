package restore

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// nothingMissing is a cluster in which no config was found to restore.
type nothingMissing struct{ snapshot *mco.Snapshot }

var _ = preflight.Register(preflight.Check[nothingMissing]{
	Name:     "annotations",
	Question: "If no config is missing, is each node's currentConfig and desiredConfig a valid name? Only a reset repairs one that is not.",
	Commands: preflight.Restore,
	Run: func(_ context.Context, n nothingMissing) error {
		return cmp.Or(damagedAnnotations(n.snapshot), preflight.ErrNotAsked)
	},
})

func damagedAnnotations(s *mco.Snapshot) error {
	var problems []error
	for _, n := range s.Nodes {
		if err := n.Damage(); err != nil {
			problems = append(problems, fmt.Errorf("%w; %s writes it again", err, s.Advice.MCO("reset node/{name}", n.Name)))
		}
	}
	return errors.Join(problems...)
}
