package reset

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestCheckNewMachine(t *testing.T) {
	expect(t, "new-machine", replaceable, []checkCase[*replaceFacts]{
		{"a worker", nil, passes},
		{"the served config is missing", func(f *replaceFacts) { f.snapshot.Configs = nil }, "no new machine can boot"},
		{"another pool", func(f *replaceFacts) { f.pool = clustertest.Pool("infra", f.node.Current()) }, "would not be in pool/infra"},
		{"the config took it down", func(f *replaceFacts) { tookItDown(&facts{node: f.node}) }, "would get too"},
		{"no user-data", func(f *replaceFacts) { f.secretErr = apierrors.NewNotFound(corev1.Resource("secrets"), "data") }, "pool user-data"},
	})
}
