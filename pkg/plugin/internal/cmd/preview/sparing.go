package preview

import (
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/printer"
)

// aboutSparing introduces the policy.
func aboutSparing(sparing *preview.Sparing) string {
	text := "This node disruption policy, applied before the change, would spare pool/" + strings.Join(sparing.Pools, ", pool/") + " the reboot."
	if len(sparing.Unknown) > 0 {
		text += " It is not known what reads " + mco.ListNames(sparing.Unknown) + ", so restart any service that does in place of None."
	}
	return text
}

func writeSparing(p *printer.Page, sparing *preview.Sparing) {
	if sparing != nil {
		p.Blank()
		p.Paragraph(printer.Plain, "", aboutSparing(sparing))
		p.Blank()
		p.Linesf("%s", strings.TrimSpace(sparing.Manifest))
	}
}
