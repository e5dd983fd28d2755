package machineapi

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// GivenSecretKey records the user-data that a MachineSet was given, as MACHINESET/SECRET.
// The set's own name keeps the record from holding for a copy that someone makes by hand.
const GivenSecretKey = "oc-mco/user-data"

// BootFrom points a MachineSet at a secret, and records that. It writes to object, which is the set or a patch for it.
func BootFrom(object, set *unstructured.Unstructured, secret string) error {
	reference, found := SecretOf(set)
	if !found {
		return ErrNoSecret
	}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{GivenSecretKey: set.GetName() + "/" + secret}))
	return unstructured.SetNestedField(object.Object, secret, reference.NamePath...)
}

// GivenSecret is "" for a MachineSet without a record of its own.
func GivenSecret(set *unstructured.Unstructured) string {
	if secret, own := strings.CutPrefix(set.GetAnnotations()[GivenSecretKey], set.GetName()+"/"); own && advice.IsName(secret) {
		return secret
	}
	return ""
}

// OwnSecretNames lists the names that the user-data of a MachineSet whose nodes join a pool may have, most specific first.
func OwnSecretNames(set *unstructured.Unstructured, pool string) []string {
	if given := GivenSecret(set); given != "" {
		return []string{given}
	}
	return []string{set.GetName() + "-own-user-data", set.GetName() + "-user-data", pool + "-user-data"}
}

// LostSecret names the user-data that a MachineSet on ManagedWorkerSecret should boot from, or is "". Boot image management
// leaves no mark, so the evidence is the set's record or, without one, a secret of ours for the set or its pool.
// That outlasts the enrolment, and the upgrade to 4.19.
func LostSecret(set *unstructured.Unstructured, pool string, secrets map[string]*corev1.Secret) string {
	if !MayHaveLostSecret(set) {
		return ""
	}
	for _, name := range OwnSecretNames(set, pool) {
		secret, recorded := secrets[name], name == GivenSecret(set)
		switch {
		case pool == mco.WorkerPool && (secret == nil || secret.Annotations[IncludedKey] == ""):
			// A plain worker loses nothing.
		case recorded, secret != nil && secret.Annotations[PoolKey] == pool:
			return name
		}
	}
	return ""
}

// MayHaveLostSecret is the part of LostSecret that needs nothing but the MachineSet.
func MayHaveLostSecret(set *unstructured.Unstructured) bool {
	reference, _ := SecretOf(set)
	managed := reference.Namespace == Namespace && reference.Name == ManagedWorkerSecret
	return managed && resetsSecretSince[PlatformOf(set).Name] != "" && GivenSecret(set) != ManagedWorkerSecret
}

// LossEvidence says what is known of a LostSecret, and no more.
func LossEvidence(set *unstructured.Unstructured, secret string) string {
	if GivenSecret(set) == secret {
		return fmt.Sprintf("it was given secret/%s and now boots from secret/%s, which boot image management sets before 4.19",
			secret, ManagedWorkerSecret)
	}
	return fmt.Sprintf("it boots from secret/%s, though secret/%s was made for it or its pool; "+
		"nothing records whether it always did, or boot image management changed it before 4.19", ManagedWorkerSecret, secret)
}

// KeepManagedSecret is the command that records that a MachineSet is meant to boot from ManagedWorkerSecret.
func KeepManagedSecret(client advice.Client, set *unstructured.Unstructured) advice.Command {
	return client.Kube("annotate machinesets.machine.openshift.io -n {name} {name} --overwrite {label}={name}/{name}",
		Namespace, set.GetName(), GivenSecretKey, set.GetName(), ManagedWorkerSecret)
}
