// Package machineapi holds what is known of MachineSets and the user-data that
// their machines boot from, as pure functions.
package machineapi

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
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

// Annotations of the secrets that we make. PoolKey is also a label on the rest of what is made for a pool.
const (
	PoolKey   = "oc-mco/pool"
	SourceKey = "oc-mco/copied-from"
	// IncludedKey lists the checksums of the fragments that were added.
	IncludedKey = "oc-mco/included"
)

// WorkerSecrets has the installer's first, whose spec the original boot image can read. The operator's is in its newest.
var WorkerSecrets = []string{"worker-user-data", ManagedWorkerSecret}

// SecretCopy is user-data for another pool.
type SecretCopy struct {
	*corev1.Secret
	Pointer *ignition.Pointer
	source  *corev1.Secret
}

// CopySecret takes no labels or owners along: CA rotation skips a secret with the managed label,
// and a secret goes when its owner does. The fragments take the place of any that the source was given.
func CopySecret(source *corev1.Secret, name, pool string, fragments ...[]byte) (SecretCopy, error) {
	refusal := "secret " + source.Namespace + "/" + source.Name + " cannot be copied"
	if len(source.Data[UserDataKey]) == 0 {
		return SecretCopy{}, fmt.Errorf("%s: it has no %s (a must-gather leaves secret values out)", refusal, UserDataKey)
	}
	pointer, err := ignition.ParsePointer(source.Data[UserDataKey])
	if err == nil {
		pointer, err = pointer.WithPool(pool)
	}
	if earlier := source.Annotations[IncludedKey]; err == nil && (earlier != "" || len(fragments) > 0) {
		pointer, err = pointer.WithFragments(fragments, func(fragment []byte) bool { return strings.Contains(earlier, ondisk.Checksum(fragment)) })
	}
	if err != nil {
		return SecretCopy{}, fmt.Errorf("%s: %w", refusal, err)
	}
	copied := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: name, Annotations: map[string]string{PoolKey: pool, SourceKey: source.Name}},
		Type:       corev1.SecretTypeOpaque, Data: maps.Clone(source.Data),
	}
	for _, fragment := range fragments {
		copied.Annotations[IncludedKey] = strings.TrimSpace(copied.Annotations[IncludedKey] + " " + ondisk.Checksum(fragment))
	}
	copied.Data[UserDataKey] = pointer.Bytes()
	return SecretCopy{copied, pointer, source}, nil
}

// Warnings says what the copy has lost, and what will keep a new machine from trusting the config server, now or later.
func (c SecretCopy) Warnings(client advice.Client, now time.Time) (warnings []string) {
	if c.source.Annotations[IncludedKey] != "" && c.Annotations[IncludedKey] == "" {
		warnings = append(warnings, "What --include added to secret/"+c.source.Name+" is left out.")
	}
	entries := c.Pointer.Authorities()
	if len(entries) > 1 {
		warnings = append(warnings, fmt.Sprintf("The pointer config has %d CA entries. "+
			"CA rotation updates only a secret with exactly one, so you will have to update this one yourself.", len(entries)))
	}
	for _, bundle := range entries {
		if newest := ExpiredAuthority(bundle, now); newest != nil {
			warnings = append(warnings, "The "+expiry(client, newest)+".")
		}
	}
	if c.Namespace != Namespace {
		warnings = append(warnings, "The MachineSet reads its secret from namespace "+c.Namespace+", where CA rotation does not look.")
	}
	return warnings
}

// Distrust fails if every CA of the user-data has expired, so that no machine can boot from it.
func Distrust(client advice.Client, secret *corev1.Secret, now time.Time) error {
	pointer, err := ignition.ParsePointer(secret.Data[UserDataKey])
	if err != nil {
		return fmt.Errorf("secret/%s holds no pointer config: %w", secret.Name, err)
	}
	if newest := ExpiredAuthority(slices.Concat(pointer.Authorities()...), now); newest != nil {
		return fmt.Errorf("in secret/%s, the %s", secret.Name, expiry(client, newest))
	}
	return nil
}

func expiry(client advice.Client, authority *x509.Certificate) string {
	return fmt.Sprintf("CA %q expired on %s, so a new machine cannot trust the config server; renew it with %s",
		authority.Subject.CommonName, authority.NotAfter.Format(time.DateOnly),
		client.OC("adm ocp-certificates regenerate-machine-config-server-serving-cert"))
}

// PoolAskedFor is "" unless the secret, which may be nil, holds a pointer config.
func PoolAskedFor(secret *corev1.Secret) string {
	if secret == nil {
		return ""
	} else if pointer, err := ignition.ParsePointer(secret.Data[UserDataKey]); err == nil {
		return pointer.Pool()
	}
	return ""
}

// SecretDifference says how a secret departs from the wanted one, without quoting either.
func SecretDifference(existing, wanted *corev1.Secret) string {
	if _, managed := existing.Labels[ondisk.ManagedCAKey]; managed {
		return "has a label that makes CA rotation skip it"
	}
	old, oldErr := ignition.ParsePointer(existing.Data[UserDataKey])
	if next, err := ignition.ParsePointer(wanted.Data[UserDataKey]); err == nil && oldErr == nil && old.Version() != next.Version() {
		return fmt.Sprintf("is in Ignition spec %s where the copy would be in %s", old.Version(), next.Version())
	}
	if len(existing.Data) != len(wanted.Data) {
		return "has other keys"
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Data)) {
		if !sameValue(existing.Data[key], wanted.Data[key]) {
			return "has other content under " + key
		}
	}
	return ""
}

// sameValue ignores how JSON is laid out, which CA rotation changes.
func sameValue(a, b []byte) bool {
	var first, second any
	return bytes.Equal(a, b) || (json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second))
}
