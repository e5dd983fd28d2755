package protect

import (
	"context"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco"
)

var _ = preflight.Register(preflight.Check[*mco.Snapshot]{
	Name:     "verifiable",
	Question: "Does some pool's rendered config exist, so that a trial deletion can show that the protection works?",
	Commands: preflight.Protect,
	Run: func(_ context.Context, s *mco.Snapshot) error {
		if targetOf(s) == "" {
			return fmt.Errorf("no pool's rendered config exists, so nothing could show that the protection works; run %s first", s.Advice.MCO("doctor"))
		}
		return nil
	},
})
