package migrate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestDeleteOrder(t *testing.T) {
	marked := func(value string) string {
		return pooltest.Machine("a-0", "set-a", "worker-0", "{metadata: {annotations: {machine.openshift.io/delete-machine: "+value+"}}}")
	}
	made := func(date string) string {
		return pooltest.Machine("a-1", "set-a", "", `{metadata: {creationTimestamp: "`+date+`T00:00:00Z"}}`)
	}
	oldest := pooltest.Set("set-a", 1, "{spec: {deletePolicy: Oldest}}")
	pooltest.Check(t, "delete-order",
		pooltest.Row("our own mark", forth, marked("oc-mco")),
		pooltest.Refused("the mark of someone else", forth, "in place of the drained one", marked("someone")),
		pooltest.Row("Oldest, under a year", forth, oldest, made("2025-03-01")),
		pooltest.Refused("Oldest, over a year", forth, "year-old machine/a-1", oldest, made("2024-12-01")),
		pooltest.Row("Random, over a year", forth, made("2024-12-01")),
	)
}
