//go:build unix

package offline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/pkg/ops/history"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

func bootsIn(t *testing.T, p *harness.Process) map[string][]string {
	causes := map[string][]string{}
	for _, event := range harness.Decode[history.Result](t, p.Succeeds().Out()).Events {
		if event.Kind == history.KindBoot && event.BootID != "" {
			causes[event.Node] = append(causes[event.Node], event.Cause)
		}
	}
	return causes
}

func TestHistoryOfARealMustGather(t *testing.T) {
	gather := fixtures.Real(t, "must-gather/4.18-gcp")
	workers := bootsIn(t, run(t, "history pool/worker -o json --offline", gather))
	harness.Equal(t, "workers", len(workers), 3)
	for node, causes := range workers {
		harness.Equal(t, node, fmt.Sprint(causes), "[provisioning unknown]")
	}
	harness.Equal(t, "workers that booted later", len(bootsIn(t, run(t, "history pool/worker -o json --since 2024-10-24T13:12:00Z --offline", gather))), 1)
	run(t, "history pool/master --offline", gather).Succeeds("Missing: the present boot of", "the daemon's log of")
}

func TestHistoryFromTheDaemonsLogs(t *testing.T) {
	folder := t.TempDir()
	pod := filepath.Join(folder, "namespaces", "openshift-machine-config-operator", "pods", "daemon")
	logs := filepath.Join(pod, "machine-config-daemon", "machine-config-daemon", "logs")
	harness.Must(t, os.MkdirAll(logs, 0o700))
	line := func(age time.Duration, text string) string {
		return captured.Add(-age).Format(time.RFC3339Nano) + " " + text + "\n"
	}
	listed := func(age time.Duration) string { return captured.Add(-age).UTC().Format("Mon 2006-01-02 15:04:05 UTC") }
	const klog = "I0101 00:00:00.000000    7 update.go:1] "
	for file, text := range map[string]string{
		filepath.Join(pod, "daemon.yaml"): `{apiVersion: v1, kind: Pod, spec: {nodeName: worker-0},
  metadata: {name: daemon, namespace: openshift-machine-config-operator, labels: {k8s-app: machine-config-daemon}}}`,
		filepath.Join(logs, "previous.log"): line(70*time.Minute, klog+`"Starting update from rendered-a to rendered-b: &{}"`) +
			line(65*time.Minute, klog+"\"initiating reboot: Node will reboot into config rendered-b\x1b[2J\""),
		filepath.Join(logs, "current.log"): line(59*time.Minute, klog+"journalctl --list-boots:") +
			line(59*time.Minute, "-1 "+strings.Repeat("1", 32)+" "+listed(72*time.Hour)+" "+listed(64*time.Minute)) +
			line(59*time.Minute, " 0 "+strings.Repeat("2", 32)+" "+listed(time.Hour)+" "+listed(59*time.Minute)),
	} {
		harness.Must(t, os.WriteFile(file, []byte(text), 0o600))
	}
	files := []string{"--offline", capture(t), "--offline", folder}
	harness.Equal(t, "boots", fmt.Sprint(bootsIn(t, run(t, "history node/worker-0 -o json", files...))), "map[worker-0:[unknown update]]")
	harness.Equal(t, "boots in 2 days", fmt.Sprint(bootsIn(t, run(t, "history node/worker-0 -o json --since 2d", files...))), "map[worker-0:[update]]")
	text := run(t, "history node/worker-0", files...).Succeeds("update: the daemon rebooted it", "The evidence goes back to", "the nodes' journals").Out()
	harness.Equal(t, "an escape got through", strings.Contains(text, "\x1b"), false)
	run(t, "history node/worker-0 --nodes", files...).Exits(2, "not every journal")
	for arguments, says := range map[string]string{
		"": "name a node/NAME", "node/none": "does not exist", "pool/none": "pool/none", "pool/worker --nodes --api-only": "does not go with",
		"pool/worker --since yesterday": "such as 90m", "pool/worker --since -1h": "more than 0", "pool/worker --since=": "such as 90m",
		"pool/worker --since 2999-01-01": "give an earlier time",
	} {
		run(t, "history "+arguments, files...).Exits(2, says)
	}
}
