package pool

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/oc-mco/oc-mco/pkg/ops/migrate"
	"github.com/oc-mco/oc-mco/pkg/ops/poolcreate"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/cli"
	"github.com/oc-mco/oc-mco/pkg/plugin/internal/clitest"
	"github.com/oc-mco/oc-mco/test/golden"
)

func TestViews(t *testing.T) {
	golden.Assert(t, "views", clitest.Print(t, membersOutput("delete"),
		"nothing to delete", `{}`,
		"deleted", `{plan: {steps: [Delete]}, nodes: [{name: a, to: worker}], deleted: [pool/infra], backups: [secret/saved]}`,
	)+clitest.Print(t, pauseOutput,
		"paused already", `{pool: worker, paused: true}`,
		"unpaused", `{pool: worker, changed: true, updates: [a, b]}`,
	)+clitest.Print(t, userDataOutput,
		"user-data unchanged", `{secret: a-user-data}`,
		"user-data written", `{secret: a-user-data, config: one, changed: [secret/a-user-data], backups: [secret/saved]}`,
	)+clitest.Print(t, createOutput, "created", `{pool: a, config: one, machineSets: [a-1]}`)+
		clitest.Print(t, cli.Output[migrate.Result]{View: viewMigration}, "migrated", `{from: old, to: new, pool: a, toReplicas: 3}`))
}

func TestAPointerConfigIsPrintedWholeOrNotAtAll(t *testing.T) {
	const plain = `{"ignition":{"version":"3.2.0"}}`
	const secret = `{"ignition":{"version":"3.2.0","proxy":{"httpsProxy":"http://user:hunter2@proxy"}}}`
	for _, format := range []string{"", "json", "yaml"} {
		for _, c := range []struct {
			pointer, want string
			showSecrets   bool
		}{{plain, "3.2.0", false}, {secret, "", false}, {secret, "user:hunter2@", true}} {
			streams, _, out, _ := genericiooptions.NewTestIOStreams()
			env := cli.NewEnv(t.Context(), "oc-mco", streams)
			env.Format = format
			env.ShowSecrets = c.showSecrets
			err := printCreated(env, &poolcreate.Result{Pool: "a", UserData: []byte(c.pointer)})
			if refused := c.want == ""; (err != nil) != refused || (out.Len() == 0) != refused || !strings.Contains(out.String(), c.want) {
				t.Errorf("-o %q of %+v: got %v and %q", format, c, err, out)
			}
		}
	}
}

func TestMemoryAndTaints(t *testing.T) {
	for text, want := range map[string]int64{"32Gi": 32768, "1536Mi": 1536, "512Mi": 0, "32G": 0, "much": 0} {
		var options poolcreate.Options
		if err := readMemory(text, &options); options.MemoryMiB != want || (err == nil) != (want > 0) {
			t.Errorf("%s: got %d and %v", text, options.MemoryMiB, err)
		}
	}
	for text, valid := range map[string]bool{"a=b:NoSchedule": true, "a/b:NoExecute": true, "a=b": false, "a b:NoSchedule": false, "a:Never": false} {
		var options poolcreate.Options
		if err := readTaints([]string{text}, &options.Taints); (err == nil) != valid || (valid && options.Taints[0].ToString() != text) {
			t.Errorf("%s: got %v and %v", text, options.Taints, err)
		}
	}
}
