package manifest

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Backup is the kind of the first object in a backup's archive, whose version is that of the whole.
var Backup = schema.GroupVersionKind{Group: "oc-mco", Version: "v1", Kind: "Backup"}

func checkBackups(objects []Object) error {
	for _, object := range objects {
		if object.GroupKind != Backup.GroupKind() {
			continue
		}
		var header struct{ APIVersion string }
		if json.Unmarshal(object.JSON, &header) != nil || header.APIVersion != Backup.GroupVersion().String() {
			return fmt.Errorf("%s is from a backup in format %q, and this release reads %s; use a newer oc mco",
				object.File, header.APIVersion, Backup.GroupVersion())
		}
	}
	return nil
}
