package preflight

import (
	"context"
	"errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
)

// Namespace is asked by every plan that keeps something in our namespace.
var Namespace = Register(Check[*cluster.Cluster]{
	Name:     "namespace",
	Question: "Do only cluster administrators control the namespace oc-mco?",
	Commands: Every &^ ResetHost,
	Run: func(ctx context.Context, c *cluster.Cluster) error {
		if distrust, distrusted := errors.AsType[*cluster.DistrustError](c.VetOwnNamespace(ctx)); distrusted {
			return distrust
		}
		// The check of permissions reports any other failure.
		return ErrNotAsked
	},
})
