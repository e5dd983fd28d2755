package machineapi

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// ManagedWorkerSecret is the operator's own user-data for the worker pool.
const ManagedWorkerSecret = "worker-user-data-managed"

// resetsSecretSince gives, by platform, the first release whose boot image controller points every enrolled
// MachineSet at ManagedWorkerSecret. 4.19 stopped that, and is also the first to enrol MachineSets by default.
var resetsSecretSince = map[string]string{"GCP": "4.16", "AWS": "4.17"}

// MayResetSecret reports whether enrolment would cost a MachineSet its user-data. An unknown release may.
func MayResetSecret(release string, set *unstructured.Unstructured) bool {
	since, affected := resetsSecretSince[PlatformOf(set).Name]
	// The controller passes over a MachineSet that has an owner.
	return affected && len(set.GetOwnerReferences()) == 0 && !mco.ReleaseBefore(release, since) && mco.MayBeBefore(release, "4.19")
}

// Enrolment says which MachineSets have their user-data reset. The zero value is none.
type Enrolment struct{ selector labels.Selector }

// EnrolmentOf reads spec.managedBootImages, which is all that the releases before 4.19 go by.
func EnrolmentOf(managed operatorv1.ManagedBootImages) (Enrolment, error) {
	for _, manager := range managed.MachineManagers {
		switch selection := manager.Selection; {
		case manager.APIGroup != operatorv1.MachineAPI || manager.Resource != operatorv1.MachineSets:
		case selection.Mode == operatorv1.All:
			return Enrolment{labels.Everything()}, nil
		case selection.Mode == operatorv1.Partial && selection.Partial != nil:
			selector, err := metav1.LabelSelectorAsSelector(selection.Partial.MachineResourceSelector)
			if err != nil {
				return Enrolment{}, fmt.Errorf("the selector in spec.managedBootImages of machineconfiguration/cluster is not valid: %w", err)
			}
			return Enrolment{selector}, nil
		}
	}
	return Enrolment{}, nil
}

// Selects goes by the MachineSet's own labels.
func (e Enrolment) Selects(set *unstructured.Unstructured) bool {
	return e.selector != nil && e.selector.Matches(labels.Set(set.GetLabels()))
}

// LeavingLabel finds a label without which an enrolled MachineSet is no longer selected, or is "".
// It never names one of the Machine API's own.
func (e Enrolment) LeavingLabel(set *unstructured.Unstructured) string {
	if !e.Selects(set) {
		return ""
	}
	for _, key := range slices.Sorted(maps.Keys(set.GetLabels())) {
		rest := set.GetLabels()
		delete(rest, key)
		if !strings.HasPrefix(key, "machine.openshift.io/") && !e.selector.Matches(labels.Set(rest)) {
			return key
		}
	}
	return ""
}

// Problem fails if the operator would take a secret away from the MachineSet.
func (e Enrolment) Problem(client advice.Client, set *unstructured.Unstructured, secret string) error {
	if secret == ManagedWorkerSecret || !e.Selects(set) {
		return nil
	}
	return fmt.Errorf("machineset/%s is enrolled in boot image management, which before 4.19 replaces its secret/%s with %s, "+
		"so its machines would boot as plain workers; %s", set.GetName(), secret, ManagedWorkerSecret, e.WayOut(client, set))
}

// WayOut says how to take a MachineSet out.
func (e Enrolment) WayOut(client advice.Client, set *unstructured.Unstructured) string {
	if key := e.LeavingLabel(set); key != "" {
		return fmt.Sprintf("take it out with %s, which also ends the updates of its boot image",
			client.Kube("label machinesets.machine.openshift.io -n {name} {name} {label}-", Namespace, set.GetName(), key))
	}
	return fmt.Sprintf("give spec.managedBootImages a Partial selector that leaves it out, with %s", client.Kube("edit machineconfiguration cluster"))
}

// givenSecretKey records the user-data that a MachineSet was given, as MACHINESET/SECRET.
// The set's own name keeps the record from holding for a copy that someone makes by hand.
const givenSecretKey = "oc-mco/user-data"

// BootFrom points a MachineSet at a secret, and records that. It writes to object, which is the set or a patch for it.
func BootFrom(object, set *unstructured.Unstructured, secret string) error {
	reference, found := SecretOf(set)
	if !found {
		return ErrNoSecret
	}
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{givenSecretKey: set.GetName() + "/" + secret}))
	return unstructured.SetNestedField(object.Object, secret, reference.NamePath...)
}

// GivenSecret is "" for a MachineSet without a record of its own.
func GivenSecret(set *unstructured.Unstructured) string {
	if secret, own := strings.CutPrefix(set.GetAnnotations()[givenSecretKey], set.GetName()+"/"); own && advice.IsName(secret) {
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
		Namespace, set.GetName(), givenSecretKey, set.GetName(), ManagedWorkerSecret)
}
