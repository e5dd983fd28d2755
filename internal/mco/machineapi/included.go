package machineapi

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Included gives what --include added to user-data, in merge order, as configs that have the secret's name.
func Included(secret *corev1.Secret) (fragments []*mco.Config) {
	pointer, err := ignition.ParsePointer(secret.Data[UserDataKey])
	if err != nil {
		return nil
	}
	for _, contents := range pointer.InlineContents() {
		if strings.Contains(secret.Annotations[IncludedKey], ondisk.Checksum(contents)) {
			fragment := &mco.Config{}
			fragment.Name, fragment.Spec.Config.Raw = secret.Name, contents
			fragments = append(fragments, fragment)
		}
	}
	return fragments
}
