package preview

import (
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/pkg/ops/preview"
)

// whyFails is "" for a change that passes.
func whyFails(result *preview.Result, failOn []string, offline bool) string {
	first := func(is func(preview.Pool) bool) string {
		if i := slices.IndexFunc(result.Pools, is); i >= 0 {
			return "pool/" + result.Pools[i].Name
		}
		return ""
	}
	refused := first(func(p preview.Pool) bool { return p.Verdict == preview.Invalid || p.Verdict == preview.Irreconcilable })
	blocked := first(func(p preview.Pool) bool { return p.Verdict == preview.Blocked })
	waiting := first(func(p preview.Pool) bool { return p.Waiting > 0 })
	failing := first(func(p preview.Pool) bool { return len(p.Failures) > 0 })
	unknown := first(func(p preview.Pool) bool { return p.Verdict == preview.Unknown })
	rebooting := first(func(p preview.Pool) bool { return p.Reboot })
	draining := first(func(p preview.Pool) bool { return p.Drain })
	switch fails := "The change fails --fail-on=" + strings.Join(failOn, ",") + ": "; {
	case refused != "" || (len(result.Rejected) > 0 && blocked == ""):
		return "The operator would refuse this change."
	case blocked != "":
		return "The operator would render nothing for " + blocked + "."
	case failing != "":
		return "The operator would accept this change, but the nodes of " + failing + " would fail on it."
	case rebooting != "" && (slices.Contains(failOn, "reboot") || slices.Contains(failOn, "drain")):
		return fails + rebooting + " would reboot."
	case draining != "" && slices.Contains(failOn, "drain"):
		return fails + draining + " would drain."
	case warns(result) && slices.Contains(failOn, "warning"):
		return fails + "there is a warning."
	case unknown != "":
		return "The preview is incomplete: the effect on " + unknown + " is not known."
	case len(result.NotPreviewed) > 0:
		return "The preview is incomplete: the effect of the " + result.NotPreviewed[0].Kind + " is not known."
	case waiting != "" && len(failOn) > 0:
		return fails + "an earlier update is waiting in " + waiting + ", which is paused."
	case len(failOn) > 0 && !offline && len(result.Unread) > 0:
		// Offline files are often partial on purpose, and a cluster is not.
		return "--fail-on cannot pass, because the " + result.Unread[0].What + " could not be read."
	}
	return ""
}

// warns leaves out overriding, which is what most configs are for.
func warns(result *preview.Result) bool {
	return slices.ContainsFunc(result.Warnings, func(w preview.Warning) bool { return w.ID != "overrides" })
}
