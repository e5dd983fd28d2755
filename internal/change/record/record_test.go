package record

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/mco/state"
	"github.com/oc-mco/oc-mco/test/clustertest"
)

func TestEachKindHasItsOwnVersion(t *testing.T) {
	c := clustertest.New(t, cluster.NewNamespace(cluster.OwnNamespace)).Cluster
	kept, newer := state.Kind[string]{Name: "kept", Version: 1}, state.Kind[string]{Name: "changed", Version: 2}
	if err := errors.Join(Of(c, kept, "a").Save(t.Context(), "one"), Of(c, newer, "a").Save(t.Context(), "two")); err != nil {
		t.Fatal(err)
	}
	s, err := c.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := kept.Find(s, "a"); err != nil || got == nil || *got != "one" {
		t.Errorf("the kind that is unchanged gave %v, %v", got, err)
	}
	_, err = state.Kind[string]{Name: "changed", Version: 1}.All(s)
	if err == nil || !strings.Contains(err.Error(), `is in format "2", and this release reads 1`) {
		t.Errorf("a newer format gave %v", err)
	}
}

func TestSwapFailsOnAnotherWriter(t *testing.T) {
	store := Of(clustertest.New(t, cluster.NewNamespace(cluster.OwnNamespace)).Cluster, state.Kind[int]{Name: "count", Version: 1}, "a")
	first, err := store.Swap(t.Context(), "", 1)
	if err != nil {
		t.Fatal(err)
	}
	_, second := store.Swap(t.Context(), first, 2)
	_, stale := store.Swap(t.Context(), first, 3)
	_, again := store.Swap(t.Context(), "", 4)
	if second != nil || !apierrors.IsConflict(stale) || !apierrors.IsAlreadyExists(again) {
		t.Errorf("got %v, %v and %v", second, stale, again)
	}
}

func TestAFinishedJobIsKnownUntilItIsReportedOrAnHourHasPassed(t *testing.T) {
	for name, test := range map[string]struct {
		command  string
		reported bool
		later    time.Duration
		found    bool
	}{
		"killed":          {"reset a", false, time.Minute, true},
		"reported":        {"reset a", true, time.Minute, false},
		"long ago":        {"reset a", false, 2 * time.Hour, false},
		"another command": {"reset b", false, time.Minute, false},
	} {
		server := clustertest.New(t, cluster.NewNamespace(cluster.OwnNamespace))
		first := FinishedOf[int](server.Cluster, "reset a")
		if err := first.Save(t.Context(), 7); err != nil {
			t.Fatal(err)
		}
		if test.reported {
			first.Discard(t.Context())
		}
		server.Clock.Step(test.later)
		result, found, err := FinishedOf[int](server.Cluster, test.command).Load(t.Context())
		if err != nil || found != test.found || (found && result != 7) {
			t.Errorf("%s: got %d, %t, %v", name, result, found, err)
		}
	}
}

func TestABlobComesBackWholeOrNotAtAll(t *testing.T) {
	server, object := clustertest.New(t), []byte(`{"kind": "MachineConfig"}`)
	if err := SaveBlob(t.Context(), server.Cluster, object); err != nil {
		t.Fatal(err)
	}
	if got, err := LoadBlob(t.Context(), server.Cluster, BlobName(object)); err != nil || !bytes.Equal(got, object) {
		t.Errorf("got %s, %v", got, err)
	}
	secret := clustertest.Get[corev1.Secret](server, cluster.Secrets, cluster.OwnNamespace, BlobName(object))
	secret.Data[blobKey] = secret.Data[blobKey][:20]
	server.Put(secret)
	if _, err := LoadBlob(t.Context(), server.Cluster, BlobName(object)); err == nil {
		t.Error("a damaged blob was opened")
	}
}
