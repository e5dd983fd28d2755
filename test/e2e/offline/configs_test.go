//go:build unix

package offline

import (
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/blame"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestDiffDecodesEveryPartOfAConfig(t *testing.T) {
	spec := func(value, gzipped, mode string) string {
		return manifestOf(t, "a", `{osImageURL: os-`+value+`, kernelArguments: [same, `+value+`], config: {ignition: {version: 3.2.0},
  passwd: {users: [{name: core, sshAuthorizedKeys: [key-`+value+`], passwordHash: hash-`+value+`}]},
  systemd: {units: [{name: a.service, contents: "[Unit]\nDescription=`+value+`\n", dropins: [{name: d.conf, contents: "#`+value+`\n"}]}]},
  storage: {files: [
    {path: /etc/packed, contents: {compression: gzip, source: "data:;base64,`+gzipped+`"}},
    {path: /etc/binary, contents: {source: "data:,%00`+value+`"}},
    {path: /etc/mode, mode: `+mode+`},
    {path: /etc/auth.json, contents: {source: "data:,%7B%22auth%22:%22secret-`+value+`%22%7D"}}]}}}`)
	}
	old, next := spec("old", gzipBase64(t, "packed old\n"), "420"), spec("new", gzipBase64(t, "packed new\n"), "384")
	p := run(t, "diff", old, next).Exits(1)
	holds(t, p, "-os-old +os-new", "same -old +new", "-key-old +key-new", "-Description=old +Description=new", "a.service.d/d.conf", "-#old +#new",
		"--- a/etc/packed +++ b/etc/packed @@ -1 +1 @@ -packed old +packed new", "binary: 4 bytes", "mode 0644 -> mode 0600", "xxxxx-changed")
	harness.Equal(t, "secrets or colour in a pipe", strings.Contains(p.Out(), "secret-") || strings.Contains(p.Out(), "hash-") || strings.Contains(p.Out(), "\x1b"), false)
	run(t, "diff --show-secrets", old, next).Exits(1, "secret-new", "hash-new")
	holds(t, run(t, "diff --stat", old, next).Exits(1), "changed file +1 -1 /etc/packed", "10 changes")
	run(t, "diff -o json", old, old).Succeeds(`"changes": []`)
}

func TestDiffOfAPoolOrNodeIsCurrentAgainstTarget(t *testing.T) {
	path := capture(t, rolling(edit{name: nextConfig, patch: "{spec: {kernelType: realtime}}"}, annotated("worker-1", "currentConfig", nextConfig, "desiredConfig", nextConfig))...)
	for _, target := range []string{"pool/worker", "mcp worker", "node/worker-0", "41174d20 01234567", workerConfig + " mc/" + nextConfig} {
		run(t, "diff "+target+" --offline", path).Exits(1, "from "+workerConfig, "+realtime")
	}
	stripped := capture(t, append([]edit{{name: workerConfig, patch: "{spec: {config: {storage: null, systemd: null}}}"}}, rolling()...)...)
	run(t, "diff pool/worker --offline", stripped).Fails("no telling")
	run(t, "diff node/worker-1 --offline", path).Succeeds("No differences")
	run(t, "diff pool/worker --offline", capture(t, rolling(edit{name: workerConfig, patch: "null"})...)).Fails("restore-rendered")
}

func TestShowListsAConfigOrPrintsOneFile(t *testing.T) {
	holds(t, run(t, "show pool/worker --offline", healthy).Succeeds(), workerConfig, "kernelArguments:", "/etc/chrony.conf (mode 0644)", "node-setup.service (enabled)")
	harness.Equal(t, "exact bytes", run(t, "show", manifestOf(t, "a", fileSpec("/etc/a", "%00%FF%0D%0A")), "/etc/a").Succeeds().Out(), "\x00\xff\r\n")
	const secret = "show node/worker-0 /var/lib/kubelet/config.json --offline"
	masked, whole := run(t, secret, healthy).Succeeds("are masked", "xxxxx").Out(), run(t, secret, healthy, "--show-secrets").Succeeds(`"auth"`).Out()
	harness.Equal(t, "masked only by default", masked != whole && !strings.Contains(whole, "xxxxx"), true)
	run(t, "show pool/worker chrony.conf --offline", healthy).Fails("did you mean /etc/chrony.conf?")
}

func TestBlameFollowsTheMergeOrder(t *testing.T) {
	entry := func(pool string) blame.Entry {
		p := run(t, "blame "+pool+" /etc/chrony.conf -o json --offline", healthy, "--offline", vector("custom-pool-beats-worker"), "--offline", vector("shadowed-by-later-name"))
		return harness.Decode[blame.Result](t, p.Succeeds().Out()).Entries[0]
	}
	worker, infra := entry("pool/worker"), entry("node/infra-0")
	harness.Equal(t, "worker", worker.Owner+" over "+strings.Join(worker.Overrides, " "), "50-worker-chrony over 40-early")
	harness.Equal(t, "infra", infra.Owner+" over "+strings.Join(infra.Overrides, " "), "05-infra-chrony over 40-early 50-worker-chrony")
	holds(t, run(t, "blame pool/worker node-setup --offline", healthy).Succeeds(), "unit node-setup.service owner 00-worker")
	run(t, "blame pool/worker /etc/absent --offline", healthy).Fails("sets /etc/absent")
}
