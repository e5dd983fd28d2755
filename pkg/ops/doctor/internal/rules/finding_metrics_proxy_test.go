package rules

import (
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestTheMetricsProxy(t *testing.T) {
	const id = "metrics-proxy-down"
	proxy := func(list, name, state, said string) scene.Edit {
		return pod(MetricsProxy+"-worker-1", mco.Namespace, "worker-1", "",
			list+": [{name: "+name+", restartCount: 9, state: "+state+", lastState: {terminated: {exitCode: 1, message: "+said+"}}}]")
	}
	const crashes, main = "{waiting: {reason: CrashLoopBackOff}}", "containerStatuses"
	run(t, map[string]example{
		"it crashed at boot": finds("", scene.With(proxy(main, MetricsProxy, "{running: {}}", "a"))),
		"no certificate":     finds(id, scene.With(proxy("initContainerStatuses", "setup", crashes, "Timed out")), "no serving certificate", "-c setup"),
		"a TLS profile":      finds(id, scene.With(proxy(main, MetricsProxy, crashes, "unknown tls version")), "tlsSecurityProfile"),
		"something else":     finds(id, scene.With(proxy(main, MetricsProxy, crashes, "gremlins")), "does not know", "says: gremlins"),
		"its node reboots":   finds("", scene.With(proxy(main, MetricsProxy, crashes, "a"), scene.NotReady("worker-1", time.Minute))),
	})
}
