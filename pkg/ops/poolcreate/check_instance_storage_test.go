package poolcreate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestInstanceStorage(t *testing.T) {
	storage := create(Options{InstanceStorage: "/var/a", Disks: 1})
	const mount = `systemd: {units: [{name: var-a.mount, contents: "[Mount]\nWhere=/var/a"}]}`
	pooltest.Check(t, "instance-storage",
		pooltest.Row("a file elsewhere", storage, pooltest.Config("70-a", "worker", pooltest.File("/var/b/a"))),
		pooltest.Refused("an inherited file", storage, "would hide /var/a/a", pooltest.Config("70-a", "worker", pooltest.File("/var/a/a"))),
		pooltest.Refused("an inherited mount", storage, "var-a.mount mounts /var/a already", pooltest.Config("70-a", "worker", mount)),
		pooltest.Row("a mount of the masters", storage, pooltest.Config("70-a", "master", mount)),
	)
}
