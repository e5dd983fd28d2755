//go:build linux

package nodes

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/oc-mco/oc-mco/pkg/ops/reset"
	"github.com/oc-mco/oc-mco/test/e2e/harness"
	"github.com/oc-mco/oc-mco/test/lab"
	"github.com/oc-mco/oc-mco/test/lab/kube"
	"github.com/oc-mco/oc-mco/test/lab/supervisor"
)

// leaks finds the marker as it is, or in base64 at any offset.
func leaks(text string) bool {
	return strings.Contains(text, marker) || slices.ContainsFunc([]int{0, 1, 2}, func(skip int) bool {
		return strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(marker[skip:skip+12])))
	})
}

const marker = "PlantedMarker0123"

// plant gives pairs of path and contents.
func plant(version string) []string {
	const folder = "/etc/nmstate/openshift/"
	return []string{
		folder + "config.json", `{"auths":{"a":{"auth":"` + base64.StdEncoding.EncodeToString([]byte("user:"+marker+version)) + `"},"b":{"password":"` +
			marker + version + `"}}}`,
		folder + "tls.key", "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("AAAA\n", 9) + marker + version + "\n" + strings.Repeat("BBBB\n", 9) +
			"-----END PRIVATE KEY-----\n",
	}
}

func planted(name, version string) string {
	return lab.FileConfig(name, "worker", plant(version)...) + "    passwd: {users: [{name: core, passwordHash: $6$salt$" + marker + version + "}]}\n"
}

func TestAPlantedSecretShowsNowhere(t *testing.T) {
	c := harness.Use(t, shared)
	old, config := c.ChangePool("worker", false, planted("70-change", "1"))
	c.Await(victim, lab.DoneOn(config))
	c.Settle()
	proxy, lines := c.NewProxy(nil), harness.File(t, "command-lines", "")
	ssh := harness.File(t, "ssh", "#!/bin/sh\necho \"$@\" >>"+lines+"\nexec "+c.Path(supervisor.SSHDir, "ssh")+` "$@"`)
	harness.Must(t, os.Chmod(ssh, 0o700))
	run := func(code int, commands ...string) {
		t.Helper()
		for _, line := range commands {
			if said := c.Through(proxy, line+" -v 9", filepath.Dir(ssh)).Exits(code).Said(); leaks(said) {
				t.Errorf("%s shows it:\n%s", line, said)
			}
		}
	}
	harness.Equal(t, "it can be found", leaks(c.OC("mco diff --show-secrets "+old+" "+config).Exits(1).Out()), true)

	next := harness.File(t, "next.yaml", planted("70-change", "2"))
	run(1, "diff "+old+" "+config, "diff 70-change "+next+" -o json")
	run(0, "preview -f "+next, "preview -o yaml -f "+next, "rollout start --dry-run=server -f "+next, "blame pool/worker", "show pool/worker",
		"show pool/worker -o json",
		"show pool/worker "+plant("")[0], "show pool/worker -o yaml "+plant("")[2])
	run(2, "pool create a --dry-run -o yaml -f "+harness.File(t, "new.yaml", planted("70-new", "2")))
	for _, damage := range [][2]string{{"data:;base64,", "data:;base64,%"}, {"data:", "ftp:"}, {"passwordHash: ", "passwordHash: ["},
		{"{name: core, ", "{name: core, name: a, "}, {"passwordHash:", "uid:"}, {"passwordHash: ", ""}} {
		p := c.Through(proxy, "preview -f "+harness.File(t, "bad.yaml", strings.ReplaceAll(planted("70-change", "2"), damage[0], damage[1])))
		if _ = p.Wait(); leaks(p.Said()) {
			t.Errorf("%v shows it:\n%s", damage, p.Said())
		}
	}

	edit := func() {
		edited := plant("3")
		c.On(victim, fmt.Sprintf("printf %%s '%s' >%s; printf %%s '%s' >%s", edited[1], edited[0], edited[3], edited[2]))
		c.Await(victim, lab.DegradedBy("content mismatch"))
	}
	edit()
	run(1, "drift --all", "drift -o json --via ssh node/"+victim, "doctor --nodes")
	run(0, "status -o json", "drift --repair --yes --skip-check credentials --via ssh node/"+victim)
	edit()
	// An old daemon quotes the file.
	annotate(c, victim, kube.Reason, "content mismatch for file: "+strings.Join(plant("3"), " "))
	annotate(c, victim, reset.RequestKey, "true")
	run(0, "status --all", "reset --requested --yes --skip-check credentials")

	sent, err := os.ReadFile(lines)
	harness.Must(t, err)
	harness.Equal(t, "it is on a command line of ssh", len(sent) == 0 || leaks(string(sent)), false)
	seen := map[string]bool{}
	for _, call := range proxy.Calls() {
		address, _ := url.QueryUnescape(call.URL.String())
		if seen[call.Verb+" "+call.Resource] = true; leaks(address) || (leaks(string(call.Body)) && call.Resource != "machineconfigs") {
			t.Errorf("it is in the request %s", call)
		}
	}
	harness.Equal(t, "a pod, an Event and an exec were seen", seen["create pods"] && seen["create events"] && seen["get pods/exec"], true)
}
