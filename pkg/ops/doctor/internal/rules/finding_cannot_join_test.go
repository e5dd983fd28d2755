package rules

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"testing"
	"time"

	"github.com/oc-mco/oc-mco/test/scene"
)

// authority is a CA that is valid for ten years.
func authority(from time.Time) *x509.Certificate {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: from, NotAfter: from.AddDate(10, 0, 0)}
	der, _ := x509.CreateCertificate(nil, template, template, key.Public(), key)
	certificate, _ := x509.ParseCertificate(der)
	return certificate
}

var (
	newCA      = authority(scene.Now.AddDate(0, -1, 0))
	workerData = pointerSecret("worker-user-data", "worker", "3.2.0", newCA)
)

func pointerSecret(name, pool, spec string, ca *x509.Certificate) scene.Edit {
	encoded := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw}))
	pointer := fmt.Sprintf(`{"ignition":{"version":%q,"config":{"merge":[{"source":"https://api-int:22623/config/%s"}]},`+
		`"security":{"tls":{"certificateAuthorities":[{"source":"data:;base64,%s"}]}}}}`, spec, pool, encoded)
	return scene.Patch(name, `{apiVersion: v1, kind: Secret, metadata: {namespace: openshift-machine-api}, stringData: {userData: %q}}`, pointer)
}

func machineSet(secret, bootImage string) scene.Edit {
	return scene.Patch("set-a", `{apiVersion: machine.openshift.io/v1beta1, kind: MachineSet, metadata: {namespace: openshift-machine-api},
  spec: {template: {spec: {providerSpec: {value: {image: %s, userDataSecret: {name: %s}}}}}}}`, bootImage, secret)
}

func TestMachinesThatCannotJoin(t *testing.T) {
	machine := func(age time.Duration) scene.Edit {
		return scene.Patch("set-a-1", `{apiVersion: machine.openshift.io/v1beta1, kind: Machine, status: {phase: Provisioned},
  metadata: {namespace: openshift-machine-api, creationTimestamp: %s, labels: {machine.openshift.io/cluster-api-machineset: set-a}}}`, scene.Ago(age))
	}
	installed := scene.Patch("version", `{apiVersion: config.openshift.io/v1, kind: ClusterVersion,
  status: {desired: {version: 4.20.1}, history: [{version: 4.20.1}, {version: 4.12.0}]}}`)
	const managed = "worker-user-data-managed"
	tooNew, gone := pointerSecret(managed, "worker", "3.5.0", newCA), pointerSecret("gone-user-data", "gone", "3.2.0", newCA)
	trusting := func(years int) []scene.Edit {
		return scene.With(pointerSecret("worker-user-data", "worker", "3.2.0", authority(scene.Now.AddDate(-years, 0, 0))))
	}
	rotated := func(f *Facts) { f.ServerCA = []*x509.Certificate{newCA} }
	run(t, map[string]example{
		"machine is booting":  finds("", scene.With(machine(5*time.Minute))),
		"machine never joins": finds(CannotJoin, scene.With(machine(time.Hour)), "no node for 60m", "oc get csr"),
		"CA is present":       finds("", scene.With(workerData)).given(rotated),
		"CA expired":          finds(CannotJoin, trusting(11), "expired on 2025-03-01", "regenerate-machine-config-server-serving-cert"),
		"CA is stale":         finds(CannotJoin, trusting(5), "stale", "update-ignition-ca-bundle").given(rotated),
		"no secret":           finds(CannotJoin, scene.With(workerData, machineSet("infra-user-data", "a")), "pool user-data infra --machineset").given(live),
		"no pool":             finds(CannotJoin, scene.With(gone), "pool/gone", "$ oc get machinesets"),
		"no pool, unused":     finds(CannotJoin, scene.With(workerData, machineSet("worker-user-data", "a"), gone), "save the secret", "$ oc describe secret"),
		"no pool, in use":     finds(CannotJoin, scene.With(workerData, gone, machineSet("gone-user-data", "a")), "$ oc patch machinesets"),
		"under GitOps":        finds(CannotJoin, scene.With(workerData, gone, machineSet("gone-user-data", "a"), ownedByFlux("set-a")), "!patch"),
		"spec too new": finds(CannotJoin, scene.With(workerData, tooNew, machineSet(managed, "rhcos-412-86-1"), machine(time.Hour)),
			"error", "is of 4.12", "machine/set-a-1", `{"name":"worker-user-data"}`),
		"boot image of the install": finds(CannotJoin, scene.With(installed, workerData, tooNew, machineSet(managed, "ami-1")),
			"probably", "the release that was installed"),
		"bare metal boots the present release": finds("", scene.With(installed, tooNew, machineSet(managed, "null, customDeploy: {method: install_coreos}"))),
	})
}

func TestAMachineWithoutTimes(t *testing.T) {
	machine := func(status string) []scene.Edit {
		return scene.With(scene.Patch("new", "{apiVersion: machine.openshift.io/v1beta1, kind: Machine, status: {%s}}", status))
	}
	run(t, map[string]example{
		"provisioned": finds(CannotJoin, machine("phase: Provisioned"), "warning", "may only be starting", "firstboot"),
		"failed":      finds(CannotJoin, machine("phase: Failed"), "error new-node"),
		"a manifest":  finds("", machine("")),
	})
}
