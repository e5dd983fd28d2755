package restore

import (
	"testing"

	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestAnnotations(t *testing.T) {
	w := newWorld(t)
	w.set("b", clustertest.Annotated(ondisk.DesiredConfigKey, "no name"))
	w.says("No restore can help a node that names no config")
	w.says("error: <nil>")
	w.Put(clustertest.Config(w.lost, ""))
	w.says("check annotations: failed")
}
