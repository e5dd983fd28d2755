package poolcreate

import (
	"testing"

	"github.com/oc-mco/oc-mco/test/pooltest"
)

func TestRenders(t *testing.T) {
	pooltest.Check(t, "renders",
		pooltest.Row("a file", create(Options{}, pooltest.Config("50-a", "", pooltest.File("/etc/a")))),
		pooltest.Refused("a relative path", create(Options{}, pooltest.Config("50-a", "", pooltest.File("etc/a"))), "absolute"),
	)
}
