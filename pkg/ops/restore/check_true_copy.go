package restore

import (
	"context"
	"errors"
	"fmt"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ops/restore/missingconfig"
)

type search struct {
	findings []*missingconfig.Finding
	advice   advice.Client
}

var _ = preflight.Register(preflight.Check[search]{
	Name:     "true-copy",
	Question: "Is there a copy of every missing config whose content hashes to its name? If one has none, no config is restored.",
	Commands: preflight.Restore,
	Run: func(_ context.Context, s search) error {
		var lost []error
		var found []string
		next := "The reset command moves a node on without the config."
		for _, finding := range s.findings {
			if finding.Config != nil {
				found = append(found, finding.Name)
				continue
			}
			lost = append(lost, finding.NotFound())
			if _, _, findable := ondisk.SplitRenderedName(finding.Name); findable {
				next = "Pass a backup with --from-file. If you have none, the reset command moves a node on without the config."
			}
		}
		if len(lost) == 0 {
			return nil
		} else if len(found) > 0 {
			next += "\nThe others were found: " + s.advice.MCO("restore-rendered {name...}", found...).String()
		}
		return fmt.Errorf("%w\n%s", errors.Join(lost...), next)
	},
})
