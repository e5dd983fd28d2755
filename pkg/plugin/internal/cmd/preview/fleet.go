package preview

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/pkg/ops/preview"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/fleet"
)

func onSeveral(stdin io.Reader, failOn []string, offline bool) fleet.Report[preview.Options, preview.Result] {
	// One byte more than a manifest may have lets the loader refuse it.
	piped := sync.OnceValues(func() ([]byte, error) { return io.ReadAll(io.LimitReader(stdin, manifest.MaxSize+1)) })
	return fleet.Report[preview.Options, preview.Result]{
		Output: output(failOn, offline, false),
		Judge:  func(result *preview.Result) fleet.Verdict { return judge(result, whyFails(result, failOn, offline)) },
		Workflow: func(ctx context.Context, target *ops.Cluster, options preview.Options) (*preview.Result, error) {
			if slices.Contains(options.Files, manifest.Stdin) {
				data, err := piped()
				if err != nil {
					return nil, err
				}
				options.Stdin = bytes.NewReader(data)
			}
			return preview.Run(ctx, target, options)
		},
	}
}

// judge counts a drain or a reboot as a warning, so that those clusters come before the quiet ones.
func judge(result *preview.Result, fails string) fleet.Verdict {
	verdict := fleet.Verdict{State: fleet.OK}
	var parts []string
	for _, pool := range mco.Filter(result.Pools, func(p preview.Pool) bool { return p.Verdict == preview.OK && p.Nodes > 0 }) {
		effect := "updates without a drain or reboot"
		if pool.Reboot {
			verdict.State, effect = fleet.Warning, "reboots"
		} else if pool.Drain {
			verdict.State, effect = fleet.Warning, "drains"
		}
		parts = append(parts, fmt.Sprintf("pool/%s %s (%s)", pool.Name, effect, mco.Count(pool.Nodes, "node")))
	}
	if warns(result) {
		verdict.State, parts = fleet.Warning, append(parts, "there are warnings")
	}
	if len(parts) == 0 && fails == "" {
		parts = []string{"no node changes"}
	}
	if len(result.Unread) > 0 {
		parts = append(parts, "not all could be read")
	}
	if verdict.Summary = strings.Join(parts, "; "); fails != "" {
		verdict.State, verdict.Summary = fleet.Error, strings.TrimSpace(fails+" "+verdict.Summary)
	}
	return verdict
}
