package prune

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/cluster"
)

var _ = preflight.Register(preflight.Check[facts]{
	Name:     "records",
	Question: "Offline, do the files hold the records of rollouts and resets, which may need some of the configs?",
	Commands: preflight.Prune,
	Run: func(_ context.Context, f facts) error {
		if errors.Is(f.RecordsUnread, cluster.ErrNotCaptured) {
			return fmt.Errorf("the records of rollouts and resets may need some of these configs, and are %w", cluster.ErrNotCaptured)
		}
		return preflight.ErrNotAsked
	},
})
