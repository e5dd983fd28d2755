package reset

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/scene"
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

func TestAReplacementDoesNotGetTheImageThatTookTheNodeDown(t *testing.T) {
	layered := func(down bool) func(*replaceFacts) {
		return func(f *replaceFacts) {
			f.snapshot.Layering = cluster.Of(scene.Offline(t, scene.OSConfig("first", scene.Image("b")),
				scene.Build("first", f.pool.Spec.Configuration.Name, "Succeeded", scene.Image("b"), time.Hour))).Layering(t.Context())
			f.node.Annotations[ondisk.CurrentImageKey], f.node.Annotations[ondisk.DesiredImageKey] = scene.Image("a"), scene.Image("b")
			if down {
				clustertest.NotReady(f.node.Node)
			}
		}
	}
	expect(t, "new-machine", replaceable, []checkCase[*replaceFacts]{{"Ready", layered(false), passes}, {"down", layered(true), "took the image bbbbbbbbbbbb"}})
}
