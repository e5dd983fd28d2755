// Package machineapi holds what is known of MachineSets and the user-data that
// their machines boot from, as pure functions.
package machineapi

import (
	"cmp"
	"crypto/x509"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Namespace is the Machine API's, and UserDataKey where a secret holds the pointer config.
const (
	Namespace   = "openshift-machine-api"
	UserDataKey = "userData"
)

// MachineSetKey labels a Machine with its MachineSet, and StubUpgradedKey marks a secret that the operator converted to spec 3.
const (
	MachineSetKey   = "machine.openshift.io/cluster-api-machineset"
	StubUpgradedKey = "machineconfiguration.openshift.io/stub-ignition-upgraded-to"
)

var providerPath = []string{"spec", "template", "spec", "providerSpec", "value"}

// SecretReference is the user-data secret of a MachineSet.
type SecretReference struct {
	Namespace, Name string
	// NamePath leads to the field that names it.
	NamePath []string
}

// ErrNoSecret is for a MachineSet of which SecretOf finds none.
var ErrNoSecret = errors.New("it names no secret at spec.template.spec.providerSpec.value.userDataSecret.name or userData.name")

// SecretOf finds the secret that a MachineSet boots from.
func SecretOf(set *unstructured.Unstructured) (SecretReference, bool) {
	// Bare metal has userData, and every other platform userDataSecret.
	for _, field := range []string{"userDataSecret", "userData"} {
		namePath := providerField(field, "name")
		name, _, _ := unstructured.NestedString(set.Object, namePath...)
		namespace, _, _ := unstructured.NestedString(set.Object, providerField(field, "namespace")...)
		if name != "" {
			return SecretReference{cmp.Or(namespace, Namespace), name, namePath}, true
		}
	}
	return SecretReference{}, false
}

// SecretData folds in stringData, as the server would for a manifest.
func SecretData(secret *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, value := range secret.StringData {
		data[key] = []byte(value)
	}
	return data
}

// ExpiredAuthority is the last certificate of a bundle to expire if all have, and otherwise nil.
func ExpiredAuthority(bundle []*x509.Certificate, now time.Time) *x509.Certificate {
	if len(bundle) == 0 {
		return nil
	}
	if newest := slices.MaxFunc(bundle, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }); newest.NotAfter.Before(now) {
		return newest
	}
	return nil
}
