package kube

import (
	"fmt"
	"strings"

	"github.com/oc-mco/oc-mco/internal/mco"
)

// Reconcilable gives the pinned rule's answer in the operator's words.
func Reconcilable(old, next *mco.Config) error {
	fields, err := mco.Irreconcilable(old, next, nil)
	if err != nil || len(fields) == 0 {
		return err
	}
	field := fields[0]
	cause := "ignition " + strings.TrimPrefix(field, "storage.") + " section contains changes"
	path, suffix, isFile := strings.Cut(strings.TrimPrefix(field, "storage.files["), "]")
	switch {
	case field == "fips":
		cause = "detected change to FIPS flag; refusing to modify FIPS on a running cluster"
	case field == "kernelArguments":
		cause = "ignition kargs section contains changes"
	case field == "passwd.groups":
		cause = "invalid passwd change(s): ignition Passwd Groups section contains changes"
	case field == "passwd.users":
		cause = "invalid passwd change(s): ignition passwd user section contains unsupported changes: non-core user"
	case suffix == ".append":
		cause = "ignition file " + path + " includes append"
	case isFile:
		cause = "cannot create " + path + " via Ignition"
	}
	return fmt.Errorf("new machineconfig %q is not reconcilable against %q: %s", old.Name, next.Name, cause)
}
