package plan

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/oc-mco/oc-mco/internal/change/preflight"
	"github.com/oc-mco/oc-mco/test/clustertest"
	"github.com/oc-mco/oc-mco/test/scene"
)

func TestAPlanWarnsOfWhatItsDrainsWouldMeet(t *testing.T) {
	web := scene.AppPod("web-1", "worker-0", "1Gi")
	never := scene.With(web, scene.Budget("keep", "web", 1, 1, 1))
	full := scene.Sized("2Gi", web, scene.AppPod("web-2", "worker-0", "1Gi"), scene.Budget("keep", "web", 1, 2, 2),
		scene.AppPod("db-1", "worker-1", "2Gi"), scene.AppPod("db-2", "worker-2", "2Gi"))
	for name, c := range map[string]struct {
		edits  []scene.Edit
		effect Effect
		nodes  string
		want   string
	}{
		"never": {never, DrainAndReboot, "worker-0",
			"The drain of worker-0 would not end: disruption budget keep can never allow the eviction of pod shop/web-1"},
		"many nodes":   {never, MayReboot, "master-0 master-1 master-2 worker-0 worker-1 worker-2", "The drain of worker-0 would not end"},
		"another node": {never, DrainAndReboot, "worker-1", ""},
		"no drain":     {never, RebootOnly, "worker-0", ""},
		"for now":      {scene.With(web, scene.Budget("keep", "web", 1, 1, 2)), DrainOnly, "worker-0", "would have to wait: for now, disruption budget keep"},
		"no room":      {full, DrainAndDelete, "worker-0", "no other node has room for the pods of disruption budget shop/keep"},
		"room":         {append(full, scene.Delete("db-2")), DrainAndDelete, "worker-0", ""},
		"a bare pod": {scene.With(web, scene.Patch("web-1", "{metadata: {ownerReferences: null}}")), DrainAndReboot, "worker-0",
			"starts them again: shop/web-1"},
	} {
		p, _ := New(preflight.Reset, scene.Live(t, c.edits...).Cluster, Options{DryRun: DryRunClient}, "Reset")
		p.Disrupt(c.effect, strings.Fields(c.nodes)...)
		if err := p.Execute(t.Context()); err != nil || len(p.Warnings) != min(len(c.want), 1) || !strings.Contains(strings.Join(p.Warnings, ""), c.want) {
			t.Errorf("%s: got %q, %v", name, p.Warnings, err)
		}
	}
}

func TestAPlanSaysWhenItCouldNotSimulateItsDrains(t *testing.T) {
	server := scene.Live(t)
	server.Intercept(func(request clustertest.Request) error {
		if request.Resource == "poddisruptionbudgets" {
			return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
		}
		return nil
	})
	p, _ := New(preflight.Reset, server.Cluster, Options{DryRun: DryRunClient}, "Reset")
	p.Disrupt(DrainAndReboot, "worker-0")
	if err := p.Execute(t.Context()); err != nil {
		t.Fatal(err)
	}
	scene.Holds(t, strings.Join(p.Warnings, ""), "It is not known whether a disruption budget would hold up a drain")
}
