package plugin

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/test/fixtures"
)

var (
	firstSeed = flag.Int("first-seed", 0, "the first seed of the tests of damaged input")
	seeds     = flag.Int("seeds", 40, "how many seeds they try")
)

const (
	failure        = 2
	renderedWorker = "rendered-worker-41174d2054c13ec9d7a217a5fee566bf"
	machineConfig  = `{"apiVersion":"machineconfiguration.openshift.io/v1","kind":"MachineConfig",
		"metadata":{"name":"70-a","labels":{"machineconfiguration.openshift.io/role":"worker"}},"spec":{%s"config":%s}}`
	osFields   = `"kernelArguments":["a b","rd.iscsi.password=PLANTED"],"extensions":["usbguard"],"kernelType":"realtime","fips":false,"osImageURL":"a",`
	customPool = `{"apiVersion":"machineconfiguration.openshift.io/v1","kind":"MachineConfigPool",
		"metadata":{"name":"a"},"spec":{"paused":false,"maxUnavailable":"50%",
		"machineConfigSelector":{"matchExpressions":[{"key":"machineconfiguration.openshift.io/role","operator":"In","values":["worker","a"]}]},
		"nodeSelector":{"matchLabels":{"node-role.kubernetes.io/worker":""}}}}`
	machineSet = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"MachineSet",
		"metadata":{"name":"set","namespace":"openshift-machine-api"},"spec":{"replicas":1,
		"selector":{"matchLabels":{"machine.openshift.io/cluster-api-machineset":"set"}},
		"template":{"metadata":{"labels":{"machine.openshift.io/cluster-api-machineset":"set"}},
		"spec":{"metadata":{"labels":{"a":"b"}},"taints":[{"key":"a","effect":"NoSchedule"}],
		"providerSpec":{"value":{"kind":"AWSMachineProviderConfig","instanceType":"a","ami":{"id":"a"},"userDataSecret":{"name":"worker-user-data"}}}}}}}`
	pointerConfig = `{"ignition":{"version":"3.2.0",
		"config":{"merge":[{"source":"https://api-int:22623/config/worker","httpHeaders":[{"name":"a","value":"PLANTED"}]}]},
		"security":{"tls":{"certificateAuthorities":[{"source":"data:,a"}]}}}}`
)

// trial is one seed's input.
type trial struct {
	*testing.T
	random *rand.Rand
	dir    string
}

// tryEach has the trials damage their input, and demands that some of their commands still succeed, so that they get past the first checks.
func tryEach(t *testing.T, try func(trial) (successes []string), mustSucceed ...string) {
	t.Parallel()
	var successes []string
	ran := 0
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			successes = append(successes, try(trial{t, rand.New(rand.NewPCG(uint64(seed), 1)), t.TempDir()})...)
		})
	}
	for _, command := range mustSucceed {
		if ran == *seeds && !slices.ContainsFunc(successes, func(line string) bool { return strings.HasPrefix(line, command) }) {
			t.Errorf("%s never succeeded", command)
		}
	}
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) damage(document []byte) []byte {
	return fixtures.Damage(t.random, document, 1+t.random.IntN(3))
}

func (t trial) write(name string, documents ...[]byte) {
	t.must(os.WriteFile(filepath.Join(t.dir, name), bytes.Join(documents, []byte("\n")), 0o600))
}

// writeCluster writes the healthy cluster, a MachineSet and its user-data. Edit may drop an object, by giving nil.
func (t trial) writeCluster(pointer []byte, edit func(name string, object []byte) []byte) {
	healthy, err := manifest.Load([]string{fixtures.Vector("cluster.yaml")}, nil)
	t.must(err)
	secret, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "Secret",
		"metadata": map[string]string{"name": "worker-user-data", "namespace": "openshift-machine-api"}, "data": map[string][]byte{"userData": pointer}})
	t.must(err)
	documents := [][]byte{edit("set", []byte(machineSet)), edit("worker-user-data", secret)}
	for _, object := range healthy.Objects {
		documents = append(documents, edit(object.Name, object.JSON))
	}
	t.write("cluster", documents...)
}

func unedited(_ string, object []byte) []byte { return object }

// someConfig is an Ignition config with a few of its sections, since most sections together are refused early.
func (t trial) someConfig() []byte {
	name := []string{"config.json", "config.json", "config-spec2.json"}[t.random.IntN(3)]
	text, err := os.ReadFile(fixtures.Checkout("test", "fixtures", "inputs", name))
	t.must(err)
	var config map[string]map[string]any
	t.must(json.Unmarshal(text, &config))
	if t.random.IntN(2) == 0 {
		files := config["storage"]["files"].([]any)
		config["storage"] = map[string]any{"files": files[:1+t.random.IntN(2)*(len(files)-2)]}
	}
	text, err = json.Marshal(config)
	t.must(err)
	return text
}

// run runs each command line, in which @NAME is a file, and lists those that did not fail.
func (t trial) run(lines ...string) (successes []string) {
	for _, line := range lines {
		format := []string{"", "", " -o json", " -o yaml"}[t.random.IntN(4)]
		args := strings.Fields("oc-mco " + line + format + " --offline @cluster")
		for i, arg := range args {
			if name, isFile := strings.CutPrefix(arg, "@"); isFile {
				args[i] = filepath.Join(t.dir, name)
			}
		}
		code, out, errOut := t.main(args)
		switch said := out + errOut; {
		case strings.Contains(said, "PLANTED"):
			t.Errorf("%s%s printed a secret:\n%s", line, format, said)
		case strings.Contains(said, "\x1b") || strings.Contains(said, "%!"):
			t.Errorf("%s%s printed a control code or a bad format:\n%q", line, format, said)
		case code == failure && !strings.Contains(errOut, "error: "):
			t.Errorf("%s%s failed without a word", line, format)
		case code != failure && format == " -o json" && !json.Valid([]byte(out)):
			t.Errorf("%s%s printed no JSON:\n%s", line, format, out)
		case code != failure:
			successes = append(successes, line)
		}
	}
	return successes
}

func (t trial) main(args []string) (code int, stdout, stderr string) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%v panicked: %v\n%s", args, cause, debug.Stack())
		}
	}()
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	code = Main(t.Context(), args, streams)
	return code, out.String(), errOut.String()
}

const include = "pool user-data worker --machineset set --dry-run --include "

func TestNoDamagedConfigPanicsOrLeaks(t *testing.T) {
	tryEach(t, func(t trial) []string {
		whole := t.someConfig()
		fragment := t.damage(whole)
		config := fmt.Appendf(nil, machineConfig, "", fragment)
		if t.random.IntN(4) == 0 {
			config = t.damage(fmt.Appendf(nil, machineConfig, osFields, `{"ignition":{"version":"3.2.0"}}`))
		}
		if text, err := yaml.JSONToYAML(config); err == nil && t.random.IntN(2) == 0 {
			config = text
		}
		t.write("whole", whole)
		t.write("fragment", fragment)
		t.write("config", config)
		t.writeCluster([]byte(pointerConfig), unedited)
		return t.run("show @fragment", "show @config /etc/a", "diff @whole @fragment", "blame node/worker-0 --offline @config", "preview -f @config",
			"rollout start --dry-run -f @config", include+"@fragment", include+"@config", "pool create a --dry-run --from-machineset set -f @config",
			"restore-rendered --dry-run --from-file @config")
	}, "show", "diff", "blame", "preview", "rollout start", "pool user-data", "restore-rendered")
}

func TestNoDamagedClusterPanicsOrLeaks(t *testing.T) {
	targets := []string{"set", "worker-user-data", "worker", "master", "infra", "worker-0", "master-0", "00-worker",
		renderedWorker, "cluster", "pointer", "new pool"}
	tryEach(t, func(t trial) []string {
		target, lost := targets[t.random.IntN(len(targets))], t.random.IntN(4) == 0
		edit := func(name string, object []byte) []byte {
			if name == target {
				object = t.damage(object)
			}
			if name == renderedWorker {
				if t.write("rendered", object); lost {
					return nil
				}
			}
			return object
		}
		t.write("pool", edit("new pool", []byte(customPool)))
		t.writeCluster(edit("pointer", []byte(pointerConfig)), edit)
		const fragment = `{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a"}}]}}`
		t.write("fragment", []byte(fragment))
		t.write("config", fmt.Appendf(nil, machineConfig, "", fragment))
		t.write("own", bytes.Replace(fmt.Appendf(nil, machineConfig, "", fragment), []byte(`"worker"`), []byte(`"a"`), 1))
		return t.run("status", "doctor", "show pool/worker", "diff node/worker-0 pool/master", "blame node/worker-0", "preview -f @config -f @pool",
			"rollout start --dry-run -f @config", "rollout restart pool/worker --dry-run", "reset node/worker-0 --dry-run", "reset node/master-0 --dry-run",
			include+"@fragment", "pool create a --dry-run --from-machineset set --instance-type b -f @own", "pool add-node infra worker-0 --dry-run",
			"pool delete infra --dry-run", "pool pause worker --dry-run", "restore-rendered --dry-run --from-file @rendered", "prune --dry-run")
	}, "status", "doctor", "show", "diff", "blame", "preview", "rollout start", "reset", "pool user-data", "pool create", "restore-rendered")
}
