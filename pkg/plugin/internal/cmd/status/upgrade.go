package status

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ops/status"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

func writeUpgrade(p *printer.Page, result *status.Result) {
	u := result.Upgrade
	if u == nil {
		return
	}
	way := "to " + cmp.Or(u.To, "another release")
	if u.From != "" {
		way = "from " + u.From + " " + way
	}
	text := "The control plane has finished its upgrade " + way + "."
	if u.Progressing {
		text = strings.TrimSuffix("The cluster has been upgrading "+way+" for "+age(u.Since, result.Time), " for -") + "."
	}
	var behind []string
	for _, pool := range result.Pools {
		if count := u.Behind[pool.Name]; count > 0 {
			behind = append(behind, fmt.Sprintf("%d of %d in pool/%s", count, pool.Total, pool.Name))
			if pool.Paused {
				behind[len(behind)-1] += " (paused)"
			}
		}
	}
	if len(behind) > 0 {
		text += " Nodes still on an old release: " + strings.Join(behind, ", ") + "."
	}
	p.Blank()
	p.Paragraph(printer.Yellow, "", text)
}
