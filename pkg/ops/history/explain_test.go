package history

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/test/scene"
)

// configOf sets /etc/a. Its times are "CREATED WRITTEN", and the client is named after the config.
func configOf(t *testing.T, name, times, contents, release string) *mco.Config {
	created, written, _ := strings.Cut(times, " ")
	config := &mco.Config{}
	if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"name": %q, "creationTimestamp": %q, "annotations": {%q: %q},
		"managedFields": [{"manager": "%[1]s-client", "time": %[5]q, "fieldsV1": {"f:spec": {}}}]},
		"spec": {"config": {"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": "/etc/a", "contents": {"source": "data:,%[6]s"}}]}}}}`,
		name, at(created).Format(time.RFC3339), ondisk.ReleaseVersionKey, release, at(written).Format(time.RFC3339), contents), config); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestASourceIsNamedOnlyIfItCanHaveCausedTheUpdate(t *testing.T) {
	const unknown = "the source of /etc/a is unknown"
	for name, c := range map[string]struct{ times, contents, release, cause, want string }{
		"it was edited":                   {"00:30 02:00", "new", "4.18.1", CauseUpdate, "/etc/a changed; through 50-a (written by 50-a-client)"},
		"it was new, and written again":   {"02:00 04:00", "new", "4.18.1", CauseUpdate, "through 50-a (client unknown)"},
		"it was uncovered by a deletion":  {"00:30 00:30", "new", "4.18.1", CauseUpdate, unknown},
		"it was written while shadowed":   {"00:30 01:30", "new", "4.18.1", CauseUpdate, unknown},
		"it came after the update":        {"04:00 04:00", "new", "4.18.1", CauseUpdate, unknown},
		"it has other contents":           {"02:00 02:00", "other", "4.18.1", CauseUpdate, unknown},
		"the release is another one, too": {"00:30 02:00", "new", "4.18.2", CauseUpgrade, "from release 4.18.1 to 4.18.2"},
	} {
		from, to := configOf(t, "old", "01:00 01:00", "old", "4.18.1"), configOf(t, "next", "02:00 02:00", "new", c.release)
		f := facts{
			snapshot: &mco.Snapshot{}, configs: map[string]*mco.Config{"old": from, "next": to},
			sources: []*mco.Config{configOf(t, "50-a", c.times, c.contents, "")},
		}
		f.snapshot.Configs = append(f.snapshot.Configs, to.ObjectMeta, from.ObjectMeta)
		events := []Event{{Kind: KindBoot, Cause: CauseUpdate, Update: &Update{From: "old", To: "next", began: at("03:00")}}}
		if f.explain(events); events[0].Cause != c.cause || !strings.Contains(events[0].Summary, c.want) {
			t.Errorf("%s: got %s: %s", name, events[0].Cause, events[0].Summary)
		}
	}
}

func TestAnUpdateFromAConfigThatIsGone(t *testing.T) {
	events := []Event{{Kind: KindUpdate, Update: &Update{From: "old", To: "next"}}}
	(&facts{snapshot: &mco.Snapshot{}}).explain(events)
	if !strings.Contains(events[0].Update.Unknown, "old is gone") {
		t.Errorf("%+v", events[0].Update)
	}
}

func TestEachFieldOfASourceHasItsOwnClient(t *testing.T) {
	from, to, source := configOf(t, "old", "01:00 01:00", "old", ""), configOf(t, "next", "02:00 02:00", "new", ""), configOf(t, "50-a", "00:30 02:00",
		"new", "")
	source.ManagedFields = []metav1.ManagedFieldsEntry{
		{Manager: "argocd", Time: &metav1.Time{Time: at("02:00")}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:config":{}}}`)},
		{Manager: "kubectl-patch", Time: &metav1.Time{Time: at("02:30")}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:kernelArguments":{}}}`)},
	}
	f := facts{snapshot: &mco.Snapshot{Configs: []metav1.ObjectMeta{to.ObjectMeta}}, configs: map[string]*mco.Config{"old": from, "next": to},
		sources: []*mco.Config{source}}
	events := []Event{{Update: &Update{From: "old", To: "next", began: at("03:00")}}}
	if f.explain(events); !strings.Contains(events[0].Summary, "written by argocd") {
		t.Error(events[0].Summary)
	}
}

func TestAnUpgradeFromAConfigThatIsGone(t *testing.T) {
	to := configOf(t, "next", "02:00 02:00", "new", "4.18.2")
	f := facts{snapshot: &mco.Snapshot{Configs: []metav1.ObjectMeta{to.ObjectMeta}}, version: &configv1.ClusterVersion{}}
	f.version.Status.History = []configv1.UpdateHistory{{Version: "4.18.2", StartedTime: metav1.NewTime(at("01:00")),
		CompletionTime: &metav1.Time{Time: at("04:00")}}, {}}
	for began, want := range map[string]string{"03:00": CauseUpgrade, "05:00": CauseUpdate} {
		events := []Event{{Cause: CauseUpdate, Update: &Update{From: "old", To: "next", began: at(began)}}}
		if f.explain(events); events[0].Cause != want {
			t.Errorf("at %s: got %s", began, events[0].Cause)
		}
	}
}

func TestAGeneratedConfigIsCreditedToTheClientOfItsOwner(t *testing.T) {
	const name = "99-worker-generated-kubelet"
	for written, want := range map[time.Duration]string{
		2 * time.Hour: name + " of KubeletConfig/dense (written by argocd)",
		// The owner is older than the config before, so the controller had another reason.
		9 * time.Hour: name + " of KubeletConfig/dense (client unknown)",
	} {
		writtenBy := func(client string, age time.Duration) string {
			return fmt.Sprintf(`managedFields: [{manager: %s, time: %s, fieldsV1: {"f:spec": {}}}]`, client, scene.Ago(age))
		}
		c := cluster.Of(scene.Offline(t, scene.WorkerSource(name, scene.FileSpec("/etc/a", "new")),
			scene.Patch(name, "{metadata: {%s, ownerReferences: [{kind: KubeletConfig, name: dense, controller: true}]}}",
				writtenBy("controller", 2*time.Hour)),
			scene.Patch("dense", "{apiVersion: %sv1, kind: KubeletConfig, metadata: {%s}}", scene.Key, writtenBy("argocd", written))))
		snapshot, err := c.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		from, to := configOf(t, "old", "01:00 01:00", "old", ""), configOf(t, "next", "02:00 02:00", "new", "")
		from.CreationTimestamp.Time, to.CreationTimestamp.Time = scene.Now.Add(-5*time.Hour), scene.Now.Add(-2*time.Hour)
		snapshot.Configs = append(snapshot.Configs, to.ObjectMeta)
		f := &facts{snapshot: snapshot, pool: snapshot.Pool("worker"), configs: map[string]*mco.Config{"old": from, "next": to}}
		(&reader{Cluster: c, snapshot: snapshot}).readSources(t.Context(), f)
		events := []Event{{Update: &Update{From: "old", To: "next", began: scene.Now.Add(-time.Hour)}}}
		f.explain(events)
		scene.Holds(t, events[0].Summary, want)
	}
}
