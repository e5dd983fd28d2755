package plan

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// GitOps fails if something that keeps the object in line with a repository
// would revert a change to it. The error gives the change to make there.
func GitOps(kind string, object metav1.Object, change string) error {
	owner := mco.GitOpsOwner(object)
	if owner == "" {
		return nil
	}
	return fmt.Errorf("%s/%s is managed by %s, which would revert this; make the change in its source: %s", kind, object.GetName(), owner, change)
}
