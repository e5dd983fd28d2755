//go:build unix

package rollouts

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/oc-mco/oc-mco/test/e2e/harness"
)

func TestAGateReachesTheDriversClusterAndItsKubeconfigIsRemoved(t *testing.T) {
	c := use(t)
	// The current context leads through a proxy, which must see no request.
	staging := c.NewProxy(nil)
	config, err := clientcmd.LoadFromFile(staging.Kubeconfig)
	harness.Must(t, err)
	prod, err := clientcmd.LoadFromFile(c.Kubeconfig())
	harness.Must(t, err)
	context := prod.Contexts[prod.CurrentContext]
	config.Clusters["prod"], config.AuthInfos["prod"] = prod.Clusters[context.Cluster], prod.AuthInfos[context.AuthInfo]
	config.Contexts["prod"] = &clientcmdapi.Context{Cluster: "prod", AuthInfo: "prod", Namespace: "apps"}
	both := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, clientcmd.WriteToFile(*config, both))

	log, hold := harness.File(t, "log", ""), filepath.Join(t.TempDir(), "fifo")
	harness.Must(t, syscall.Mkfifo(hold, 0o600))
	gate := `{ echo "$KUBECONFIG"; kubectl auth whoami -o jsonpath={..username}; echo
kubectl --context "$OC_MCO_CONTEXT" get serviceaccount default -o jsonpath={..namespace}; echo; echo end; } >` + log + `; cat ` + hold
	command := start + "-f " + change(c, "worker", "a") + " --context prod --as carol --as-group system:masters --kubeconfig " + both + " --gate"
	for _, ending := range []os.Signal{os.Interrupt, os.Kill} {
		harness.Must(t, os.Truncate(log, 0))
		driver := c.OC(command, gate)
		var said []string
		c.Eventually(func() error {
			text, err := os.ReadFile(log)
			if said = strings.Fields(string(text)); !strings.HasSuffix(string(text), "end\n") {
				return fmt.Errorf("the gate has said %q, %w: %s", text, err, driver.Said())
			}
			return nil
		})
		harness.Equal(t, "the gate's user and namespace", fmt.Sprint(said[1:]), "[carol apps end]")
		harness.Equal(t, "requests to the current context", len(staging.Calls()), 0)
		info, err := os.Stat(said[0])
		harness.Must(t, err)
		if said[0] == both || info.Mode() != 0o600 {
			t.Fatalf("the gate's kubeconfig is %s, with mode %s", said[0], info.Mode())
		}
		harness.Must(t, driver.Process.Signal(ending))
		_ = driver.Wait()
		c.Eventually(func() error {
			if _, err := os.Stat(filepath.Dir(said[0])); !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s is left after %s", said[0], ending)
			}
			return nil
		})
	}
	// This ends the gate that the killed driver has left.
	harness.Must(t, os.WriteFile(hold, nil, 0))

	key := `printf '%s\n' '-----BEGIN PRIVATE KEY-----' $(seq 1000001 1000030 | sed s/$/c2VjcmV0c2VjcmV0/) '-----END PRIVATE KEY-----'; false`
	said := c.OC(resume+"--skip-check gates --gate", key).Fails("failed gate 1", "with the same --gate").Said()
	harness.Equal(t, "the key is shown", strings.Contains(said, "c2VjcmV0"), false)
}
