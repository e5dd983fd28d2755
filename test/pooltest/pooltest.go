// Package pooltest gives the tests of the pool commands a small cluster with MachineSets, and a table for a check.
package pooltest

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ops"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

// The rendered configs of World.
const (
	MasterConfig = "rendered-master-0123456789abcdef0123456789abcdef"
	WorkerConfig = "rendered-worker-0123456789abcdef0123456789abcdef"
	InfraConfig  = "rendered-infra-0123456789abcdef0123456789abcdef"
)

// World has the pools master, worker and infra, the nodes worker-0, worker-1 and infra-0, and two MachineSets for AWS that
// boot from worker-user-data: set-a, whose Machine a-0 is worker-0, and the empty set-b. More objects replace those of the same name.
func World(t testing.TB, more ...any) *clustertest.Server {
	t.Helper()
	s := clustertest.New(t,
		clustertest.Version(false), Config("00-worker", "worker", ""), Config("00-master", "master", ""),
		clustertest.Pool("master", MasterConfig), Config(MasterConfig, "", ""),
		clustertest.Pool("worker", WorkerConfig), Config(WorkerConfig, "", ""),
		clustertest.Pool("infra", InfraConfig), Config(InfraConfig, "", ""),
		Worker("worker-0"), Worker("worker-1"), clustertest.Node("infra-0", "infra", InfraConfig, Role("worker")),
		UserData("worker-user-data", "worker", ""), Set("set-a", 1), Set("set-b", 0), Machine("a-0", "set-a", "worker-0"))
	s.Put(more...)
	return s
}

// Worker is a node that is Done on WorkerConfig.
func Worker(name string, traits ...clustertest.Trait) *corev1.Node {
	return clustertest.Node(name, "worker", WorkerConfig, traits...)
}

// Role gives a node one more.
func Role(role string) clustertest.Trait {
	return func(node *corev1.Node) { node.Labels[mco.RoleLabel(role)] = "" }
}

// Patch merges patches in YAML into an object, which is typed or YAML too, and gives JSON. It panics on a bad one.
func Patch(object any, patches ...string) string {
	text, isText := object.(string)
	if !isText {
		text = string(must(json.Marshal(object)))
	}
	merged := must(yaml.YAMLToJSON([]byte(text)))
	for _, patch := range patches {
		merged = must(jsonpatch.MergePatch(merged, must(yaml.YAMLToJSON([]byte(patch)))))
	}
	return string(merged)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Object decodes the result of Patch.
func Object(text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	return must(object, object.UnmarshalJSON([]byte(text)))
}

// Pool is clustertest.Pool with patches.
func Pool(name, config string, patches ...string) string {
	return Patch(clustertest.Pool(name, config), append(patches, "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfigPool}")...)
}

// Config is a MachineConfig with these sections of Ignition. A rendered one has the role "".
func Config(name, role, sections string, patches ...string) string {
	header := "{apiVersion: machineconfiguration.openshift.io/v1, kind: MachineConfig, spec: {config: {" + sections + "}}}"
	return Patch(clustertest.Config(name, role), append(patches, header)...)
}

// File is the section of a Config that writes one file.
func File(path string) string {
	return "storage: {files: [{path: " + path + `, mode: 420, overwrite: true, contents: {source: "data:,a"}}]}`
}

// Set is a MachineSet for AWS that boots from worker-user-data.
func Set(name string, replicas int, patches ...string) string {
	set := fmt.Sprintf(`{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet,
  metadata: {name: %s, namespace: openshift-machine-api}, spec: {replicas: %d}}`, name, replicas)
	return Patch(set, append([]string{Provider("kind: AWSMachineProviderConfig, userDataSecret: {name: worker-user-data}")}, patches...)...)
}

// Provider is a patch for the providerSpec of a Set.
func Provider(fields string) string {
	return "{spec: {template: {spec: {providerSpec: {value: {" + fields + "}}}}}}"
}

// BootsFrom is a patch for the user-data of a Set.
func BootsFrom(secret string) string { return Provider("userDataSecret: {name: " + secret + "}") }

// Joins is a patch that gives the nodes of a Set a role.
func Joins(role string) string {
	return "{spec: {template: {spec: {metadata: {labels: {" + mco.RoleLabel(role) + `: ""}}}}}}`
}

// InGit is a patch that has Argo CD manage any object.
const InGit = `{metadata: {annotations: {argocd.argoproj.io/tracking-id: "machines:x"}}}`

// Machine belongs to a Set. It has not joined if node is "".
func Machine(name, set, node string, patches ...string) string {
	if node != "" {
		patches = append(patches, "{status: {nodeRef: {name: "+node+"}}}")
	}
	return Patch(`{apiVersion: machine.openshift.io/v1beta1, kind: Machine, metadata: {name: `+name+`, namespace: openshift-machine-api,
  ownerReferences: [{kind: MachineSet, name: `+set+`, controller: true}]}}`, patches...)
}

// UserData is a secret whose pointer config asks for a pool, and trusts the authority unless that is "".
func UserData(name, pool, authority string, patches ...string) string {
	pointer := Patch(`{ignition: {version: 3.2.0, config: {merge: [{source: "https://api-int:22623/config/` + pool + `"}]}}}`)
	if authority != "" {
		source := "data:text/plain;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(authority))
		pointer = Patch(pointer, `{ignition: {security: {tls: {certificateAuthorities: [{source: "`+source+`"}]}}}}`)
	}
	return Patch(`{apiVersion: v1, kind: Secret, metadata: {name: `+name+`, namespace: openshift-machine-api},
  data: {userData: "`+base64.StdEncoding.EncodeToString([]byte(pointer))+`"}}`, patches...)
}

// Authority is a CA in PEM that expires so many years from clustertest.Now.
func Authority(years int) string {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: clustertest.Now.AddDate(years, 0, 0)}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(nil, template, template, key.Public(), key))}))
}

// Command runs a workflow.
type Command func(context.Context, *ops.Cluster, ops.ChangeOptions) error

// Plan makes a dry run in a World, and gives its plan and error as text.
func (c Command) Plan(t *testing.T, more ...any) string {
	t.Helper()
	plan, err := c.dryRun(t, more)
	if _, refused := errors.AsType[*ops.RefusedError](err); err != nil && !refused {
		return "error: " + err.Error()
	}
	var text strings.Builder
	for _, check := range plan.Checks {
		fmt.Fprintln(&text, strings.TrimSpace(fmt.Sprintf("check %s: %s %s", check.Name, check.Status, check.Message)))
	}
	section := func(kind string, lines []string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%s: %s\n", kind, line)
		}
	}
	section("note", plan.Notes)
	section("step", plan.Steps)
	section("warning", plan.Warnings)
	for _, node := range plan.Disrupts {
		fmt.Fprintf(&text, "%s: %s\n", plan.Effects[node], node)
	}
	return text.String()
}

func (c Command) dryRun(t *testing.T, more []any) (plan ops.Plan, err error) {
	t.Helper()
	err = c(t.Context(), World(t, more...).Handle, ops.ChangeOptions{DryRun: ops.DryRunClient, Show: func(shown ops.Plan) { plan = shown }})
	return plan, err
}

// Case is a command in a World with more objects.
type Case struct {
	name    string
	command Command
	objects []any
	refusal string
}

// Row is a Case in which a check passes, or whose plan goes into a golden file.
func Row(name string, command Command, objects ...any) Case { return Case{name, command, objects, ""} }

// Refused is a Case in which a check fails with a message that holds the refusal.
func Refused(name string, command Command, refusal string, objects ...any) Case {
	return Case{name, command, objects, refusal}
}

// Check runs a table. A refusal must also have kept a real run from every write.
func Check(t *testing.T, name string, cases ...Case) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			plan, err := c.command.dryRun(t, c.objects)
			i := slices.IndexFunc(plan.Checks, func(check ops.Check) bool { return check.Name == name })
			if i < 0 {
				t.Fatalf("%s was not asked: %v", name, err)
			}
			got := plan.Checks[i]
			if c.refusal == "" {
				if got.Status != ops.CheckPassed {
					t.Errorf("got %+v, want it to pass", got)
				}
				return
			}
			if got.Status != ops.CheckFailed || !strings.Contains(got.Message, c.refusal) {
				t.Fatalf("got %+v, want it to fail with %q", got, c.refusal)
			}
			s := World(t, c.objects...)
			if err := c.command(t.Context(), s.Handle, Yes); err == nil || len(s.Writes()) > 0 {
				t.Errorf("a real run gave %v, and wrote %v", err, s.Writes())
			}
		})
	}
}

// Yes agrees to every plan.
var Yes = ops.ChangeOptions{Confirm: func(ops.Plan) error { return nil }}

// Plans is the text of a golden file: the Plan of each row.
func Plans(t *testing.T, cases ...Case) string {
	t.Helper()
	var text strings.Builder
	for _, c := range cases {
		fmt.Fprintf(&text, "== %s\n%s\n\n", c.name, strings.TrimSpace(c.command.Plan(t, c.objects...)))
	}
	return text.String()
}

// Writes leaves out the Leases and the namespace, which every plan writes alike.
func Writes(s *clustertest.Server) string {
	return strings.Join(mco.Filter(s.Writes(), func(write string) bool {
		return !strings.Contains(write, " leases/") && !strings.Contains(write, " namespaces/")
	}), ", ")
}
