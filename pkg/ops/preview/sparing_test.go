package preview

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

func TestSparingPolicy(t *testing.T) {
	unit := func(name, fields string) string {
		return fmt.Sprintf(`{config: {ignition: {version: 3.2.0}, systemd: {units: [{name: %s, %s}]}}}`, name, fields)
	}
	meant := scene.Patch("cluster", "{status: {nodeDisruptionPolicyStatus: {clusterPolicies: {files: [{path: /etc/a, actions: [{type: Reboot}]}]}}}}")
	for name, c := range map[string]struct {
		spec  string
		edits []scene.Edit
		// want is nil if no policy is offered.
		want []string
	}{
		"a known reader":       {scene.FileSpec("/etc/chrony.conf", "a"), nil, []string{"chronyd.service", "path: /etc/app\n", "unknown: []"}},
		"an unknown one":       {scene.FileSpec("/etc/a/b", "a"), nil, []string{"unknown:\n- /etc/a/b"}},
		"a service":            {unit("a.service", `enabled: true, contents: "[Service]"`), nil, []string{"name: a.service"}},
		"one for the boot":     {unit("a.service", `enabled: true, contents: "[Unit]\nBefore=kubelet.service"`), nil, nil},
		"one that is off":      {unit("a.service", `contents: "[Service]"`), nil, nil},
		"the kubelet":          {unit("kubelet.service", `dropins: [{name: a.conf, contents: "[Service]"}]`), nil, nil},
		"a module":             {scene.FileSpec("/etc/modprobe.d/a.conf", "a"), nil, nil},
		"with an argument":     {strings.Replace(scene.FileSpec("/etc/a", "a"), "{", "{kernelArguments: [a], ", 1), nil, nil},
		"no reboot":            {scene.FileSpec("/etc/app/a", "a"), nil, nil},
		"the admin's reboot":   {scene.FileSpec("/etc/a/b", "a"), scene.With(meant), nil},
		"the rules are unread": {scene.FileSpec("/etc/a", "a"), scene.With(scene.Delete("cluster")), nil},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(manifests string) *Result {
				result, err := Run(t.Context(), scene.Offline(t, c.edits...), Options{Files: []string{"-"}, Stdin: strings.NewReader(manifests)})
				if err != nil {
					t.Fatal(err)
				}
				return result
			}
			change := scene.Manifest("70-a", c.spec)
			sparing := run(change).Sparing
			if (sparing == nil) != (c.want == nil) {
				t.Fatalf("got %+v", sparing)
			} else if sparing == nil {
				return
			}
			scene.Holds(t, scene.Text(t, sparing), c.want...)
			if spared := run(change + "---\n" + sparing.Manifest); slices.ContainsFunc(spared.Pools, func(p Pool) bool { return p.Reboot }) {
				t.Errorf("the policy spares no reboot:\n%s", scene.Text(t, spared))
			}
		})
	}
}

func TestAPolicySparesALayeredPoolThatKeepsItsImage(t *testing.T) {
	for name, c := range map[string]struct {
		edits []scene.Edit
		want  string
	}{
		"from 4.20":           {scene.Layered(scene.Release("4.20.0")...), "[infra worker]"},
		"before":              {scene.Layered(scene.Release("4.19.0")...), "[infra]"},
		"an image that waits": {scene.Rebuilt("Succeeded", time.Hour, scene.Release("4.20.0")...), "[infra]"},
	} {
		change := strings.NewReader(scene.Manifest("70-a", scene.FileSpec("/etc/a", "a")))
		result, err := Run(t.Context(), scene.Offline(t, c.edits...), Options{Files: []string{"-"}, Stdin: change})
		if err != nil || result.Sparing == nil {
			t.Fatal(name, err)
		} else if got := fmt.Sprint(result.Sparing.Pools); got != c.want {
			t.Errorf("%s: it spares %s, want %s", name, got, c.want)
		}
	}
}
