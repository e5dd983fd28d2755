// Package clustertest gives a test a Cluster or a Snapshot made of some objects, in about a millisecond.
//
// An object is a YAML or JSON string with any number of documents, a typed Kubernetes or OpenShift object, an mco.Node
// or an *mco.Config. The API server is in memory and opens no socket, so inside synctest.Test every wait takes no time.
// It stores objects and serves watches, and runs no controller: the test plays the operator with Put.
package clustertest

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
)

// One of client-go's handlers paces errors by a time from outside any synctest bubble, and so would sleep for years in one.
func init() { utilruntime.ErrorHandlers = nil }

// Now is where a Server's clock stands until the test moves it.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// User is who the Server takes every client for.
const User = "admin"

// Server is an API server in memory, with a Cluster that is connected to it.
type Server struct {
	Cluster *cluster.Cluster
	// Handle is the same Cluster, as a workflow's Run takes it.
	Handle *cluster.Handle
	// Clock is what Cluster.Now tells.
	Clock *clocktesting.FakeClock
	// Delay says how long a request is on its way, in a synctest bubble. It arrives even if its sender gives up meanwhile.
	Delay func(Request) time.Duration

	t       testing.TB
	mutex   sync.Mutex
	objects map[key]*unstructured.Unstructured
	// history has one event for each resourceVersion.
	history []event
	// changed is closed at the next event, and dropped to end the open watches.
	changed, dropped chan struct{}
	writes           []string

	// The hook has a mutex of its own, because it may call Get and Put.
	hookMutex sync.Mutex
	hook      func(Request) error
}

// New starts a Server. It adds our own namespace if an object is in it.
func New(t testing.TB, objects ...any) *Server {
	t.Helper()
	s := &Server{
		t: t, Clock: clocktesting.NewFakeClock(Now), objects: map[key]*unstructured.Unstructured{},
		changed: make(chan struct{}), dropped: make(chan struct{}),
	}
	s.Put(objects...)
	var err error
	s.Handle, err = cluster.New(&rest.Config{Host: "http://127.0.0.1", QPS: -1}, &http.Client{Transport: s}, s.Clock)
	must(t, err)
	s.Cluster = cluster.Of(s.Handle)
	return s
}

// Snapshot reads one from a Server that holds the objects.
func Snapshot(t testing.TB, objects ...any) *mco.Snapshot {
	t.Helper()
	snapshot, err := New(t, objects...).Cluster.Snapshot(t.Context())
	must(t, err)
	return snapshot
}

// Offline opens the objects as --offline would.
func Offline(t testing.TB, objects ...any) *cluster.Handle {
	t.Helper()
	data, err := json.Marshal(decode(t, objects))
	must(t, err)
	handle, err := cluster.OpenFiles([]string{manifest.Stdin}, strings.NewReader(string(data)))
	must(t, err)
	return handle
}

// Put creates or replaces objects, and wakes the watches.
func (s *Server) Put(objects ...any) {
	s.t.Helper()
	decoded := decode(s.t, objects)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, object := range decoded {
		if object.GetNamespace() == cluster.OwnNamespace && s.objects[key{resource: "namespaces", name: cluster.OwnNamespace}] == nil {
			s.store(decode(s.t, []any{cluster.NewNamespace(cluster.OwnNamespace)})[0])
		}
		s.store(object)
	}
}

// Remove deletes an object, and wakes the watches.
func (s *Server) Remove(kind cluster.Kind, namespace, name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if object := s.objects[key{kind.Group, kind.Resource, namespace, name}]; object != nil {
		s.record(watch.Deleted, object.DeepCopy())
	}
}

// Writes lists what clients have changed, in order, such as "patch nodes/worker-0". It leaves out dry runs.
func (s *Server) Writes() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return append([]string{}, s.writes...)
}

// DropWatches ends every open watch.
func (s *Server) DropWatches() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	close(s.dropped)
	s.dropped = make(chan struct{})
}

// Get reads an object that has to exist. It sends no request, so a hook may call it.
func Get[T any](s *Server, kind cluster.Kind, namespace, name string) *T {
	s.t.Helper()
	stored, err := s.answer(Request{Verb: "get", Group: kind.Group, Resource: kind.Resource, Namespace: namespace, Name: name, http: &http.Request{}})
	must(s.t, err)
	data, err := json.Marshal(stored)
	must(s.t, err)
	object := new(T)
	must(s.t, json.Unmarshal(data, object))
	return object
}

var kinds = sync.OnceValue(func() *runtime.Scheme {
	all := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(scheme.AddToScheme, mcfgv1.Install, configv1.Install, operatorv1.Install, machinev1.Install)
	utilruntime.Must(builder.AddToScheme(all))
	return all
})

func decode(t testing.TB, objects []any) (decoded []*unstructured.Unstructured) {
	t.Helper()
	for _, object := range objects {
		if node, wrapped := object.(mco.Node); wrapped {
			object = node.Node
		}
		if list := reflect.ValueOf(object); list.Kind() == reflect.Slice && list.Type().Elem().Kind() != reflect.Uint8 {
			for i := range list.Len() {
				decoded = append(decoded, decode(t, []any{list.Index(i).Interface()})...)
			}
			continue
		}
		if typed, isTyped := object.(runtime.Object); isTyped && typed.GetObjectKind().GroupVersionKind().Empty() {
			known, _, err := kinds().ObjectKinds(typed)
			must(t, err)
			typed = typed.DeepCopyObject()
			typed.GetObjectKind().SetGroupVersionKind(known[0])
			object = typed
		}
		documents := []manifest.Object{{}}
		var err error
		if text, isText := object.(string); isText {
			files, err := manifest.Load([]string{manifest.Stdin}, strings.NewReader(text))
			must(t, err)
			documents = files.Objects
		} else {
			documents[0].JSON, err = json.Marshal(object)
			must(t, err)
		}
		for _, document := range documents {
			one := &unstructured.Unstructured{}
			must(t, one.UnmarshalJSON(document.JSON))
			decoded = append(decoded, one)
		}
	}
	return decoded
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
