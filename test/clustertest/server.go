package clustertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
)

// Request is a request to the Server. Verb is get, list, watch, create, update, patch or delete. A ping has the Resource "version".
type Request struct {
	Verb, Group, Resource, Subresource, Namespace, Name string
	DryRun                                              bool
	// Body is JSON.
	Body []byte

	http *http.Request
}

type key struct{ group, resource, namespace, name string }

type event struct {
	Type   watch.EventType            `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
}

func keyOf(object *unstructured.Unstructured) key {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return key{resource.Group, resource.Resource, object.GetNamespace(), object.GetName()}
}

// Intercept has hook see each request first, in place of the earlier hook. An error from apierrors is the answer, and any other breaks the connection.
// Watches and leases send their requests beside the driver's, so the hook is given one at a time. It must not send a request, or wait.
func (s *Server) Intercept(hook func(Request) error) (earlier func(Request) error) {
	s.hookMutex.Lock()
	defer s.hookMutex.Unlock()
	earlier, s.hook = s.hook, hook
	return earlier
}

func (s *Server) intercept(r Request) error {
	s.hookMutex.Lock()
	defer s.hookMutex.Unlock()
	if s.hook == nil {
		return nil
	}
	return s.hook(r)
}

// RoundTrip answers a request.
func (s *Server) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := parse(request)
	if err == nil {
		err = request.Context().Err()
	}
	if err == nil && s.Delay != nil {
		<-time.After(s.Delay(r))
	}
	if err == nil {
		err = s.intercept(r)
	}
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: request}
	if err == nil && r.Verb == "watch" {
		response.Body = s.watch(r)
		return response, nil
	}
	var answer any
	if err == nil {
		answer, err = s.answer(r)
	}
	if refusal, isStatus := errors.AsType[*apierrors.StatusError](err); isStatus {
		status := refusal.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		answer, response.StatusCode = status, int(status.Code)
	} else if err != nil {
		return nil, err
	}
	data, err := json.Marshal(answer)
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, err
}

func parse(request *http.Request) (r Request, err error) {
	query := request.URL.Query()
	r = Request{http: request, DryRun: query.Has("dryRun")}
	parts := strings.Split(strings.Trim(request.URL.Path, "/"), "/")
	if parts[0] == "apis" && len(parts) > 3 {
		r.Group, parts = parts[1], parts[3:]
	} else if parts[0] == "api" && len(parts) > 2 {
		parts = parts[2:]
	}
	if parts[0] == "namespaces" && len(parts) > 2 {
		r.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	r.Resource, r.Name, r.Subresource = parts[0], parts[1], parts[2]
	r.Verb = map[string]string{"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}[request.Method]
	if query.Get("watch") == "true" {
		r.Verb = "watch"
	} else if r.Verb == "get" && r.Name == "" {
		r.Verb = "list"
	}
	if request.Body == nil {
		return r, nil
	}
	defer request.Body.Close()
	if r.Body, err = io.ReadAll(request.Body); err == nil && request.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
		object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(r.Body, nil, nil)
		if err != nil {
			return r, err
		}
		object.GetObjectKind().SetGroupVersionKind(*kind)
		if r.Body, err = json.Marshal(object); err != nil {
			return r, err
		}
	}
	var options struct{ DryRun []string }
	if r.Verb == "delete" && json.Unmarshal(r.Body, &options) == nil {
		r.DryRun = r.DryRun || len(options.DryRun) > 0
	}
	return r, err
}

type object = map[string]any

func (s *Server) answer(r Request) (any, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	existing := s.objects[key{r.Group, r.Resource, r.Namespace, r.Name}]
	applies := r.http.Header.Get("Content-Type") == string(types.ApplyPatchType)
	switch {
	case r.Resource == "version":
		return object{"gitVersion": "v1.34.0"}, nil
	case r.Resource == "selfsubjectaccessreviews":
		return object{"status": object{"allowed": true}}, nil
	case r.Resource == "selfsubjectreviews":
		return object{"status": object{"userInfo": object{"username": User}}}, nil
	case r.Verb == "list":
		return s.list(r), nil
	case existing == nil && r.Name != "" && !applies:
		return nil, apierrors.NewNotFound(r.groupResource(), r.Name)
	case r.Verb == "get":
		return existing, nil
	case r.Verb == "delete" || r.Subresource == "eviction":
		return s.delete(r, existing)
	}
	return s.write(r, existing)
}

func (r Request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

func (r Request) conflict() error {
	return apierrors.NewConflict(r.groupResource(), r.Name, errors.New("the object has been modified"))
}

func (s *Server) list(r Request) object {
	items := []*unstructured.Unstructured{}
	for _, k := range slices.SortedFunc(maps.Keys(s.objects), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	}) {
		if r.selects(s.objects[k]) {
			items = append(items, s.objects[k])
		}
	}
	list := object{"metadata": object{"resourceVersion": strconv.Itoa(len(s.history))}, "items": items}
	// A typed client fills in the kind by itself, and refuses a wrong one.
	if accept := r.http.Header.Get("Accept"); strings.Contains(accept, "as=PartialObjectMetadataList") {
		list["apiVersion"], list["kind"] = "meta.k8s.io/v1", "PartialObjectMetadataList"
	} else if !strings.Contains(accept, "protobuf") {
		list["apiVersion"], list["kind"] = "v1", "List"
	}
	return list
}

func (r Request) selects(o *unstructured.Unstructured) bool {
	k := keyOf(o)
	if k.group != r.Group || k.resource != r.Resource || (r.Namespace != "" && k.namespace != r.Namespace) {
		return false
	}
	byLabel, labelErr := labels.Parse(r.http.URL.Query().Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.http.URL.Query().Get("fieldSelector"))
	if labelErr != nil || fieldErr != nil {
		return false
	}
	values := fields.Set{}
	for _, requirement := range byField.Requirements() {
		values[requirement.Field], _, _ = unstructured.NestedString(o.Object, strings.Split(requirement.Field, ".")...)
	}
	return byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(values)
}

func (s *Server) delete(r Request, existing *unstructured.Unstructured) (any, error) {
	var options metav1.DeleteOptions
	if json.Unmarshal(r.Body, &options) == nil && options.Preconditions != nil {
		uid, version := options.Preconditions.UID, options.Preconditions.ResourceVersion
		if (uid != nil && *uid != existing.GetUID()) || (version != nil && *version != existing.GetResourceVersion()) {
			return nil, r.conflict()
		}
	}
	if !r.DryRun {
		s.writes = append(s.writes, "delete "+r.Resource+"/"+r.Name)
		s.record(watch.Deleted, existing.DeepCopy())
	}
	return object{"apiVersion": "v1", "kind": "Status", "status": metav1.StatusSuccess}, nil
}

// write takes every patch for a merge patch.
func (s *Server) write(r Request, existing *unstructured.Unstructured) (any, error) {
	if r.Verb == "patch" && existing != nil {
		before, err := existing.MarshalJSON()
		if err == nil {
			r.Body, err = jsonpatch.MergePatch(before, r.Body)
		}
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
	}
	next := &unstructured.Unstructured{}
	if err := next.UnmarshalJSON(r.Body); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	next.SetNamespace(r.Namespace)
	next.SetName(cmp.Or(next.GetName(), next.GetGenerateName()+strconv.Itoa(len(s.history))))
	switch version := next.GetResourceVersion(); {
	case r.Verb == "create" && s.objects[keyOf(next)] != nil:
		return nil, apierrors.NewAlreadyExists(r.groupResource(), next.GetName())
	case existing != nil && version != "" && version != existing.GetResourceVersion():
		return nil, r.conflict()
	case !r.DryRun:
		s.writes = append(s.writes, r.Verb+" "+r.Resource+"/"+next.GetName())
		s.store(next)
	}
	return next, nil
}

// store keeps the object, which must not change afterwards.
func (s *Server) store(o *unstructured.Unstructured) {
	change, uid, created := watch.Added, types.UID(fmt.Sprint("uid-", len(s.history)+1)), metav1.NewTime(s.Clock.Now())
	if existing := s.objects[keyOf(o)]; existing != nil {
		change, uid, created = watch.Modified, existing.GetUID(), existing.GetCreationTimestamp()
	}
	o.SetUID(cmp.Or(o.GetUID(), uid))
	if o.GetCreationTimestamp().Time.IsZero() {
		o.SetCreationTimestamp(created)
	}
	s.record(change, o)
}

func (s *Server) record(change watch.EventType, o *unstructured.Unstructured) {
	o.SetResourceVersion(strconv.Itoa(len(s.history) + 1))
	s.objects[keyOf(o)] = o
	if change == watch.Deleted {
		delete(s.objects, keyOf(o))
	}
	s.history = append(s.history, event{change, o})
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) watch(r Request) io.ReadCloser {
	reader, writer := io.Pipe()
	seen, _ := strconv.Atoi(r.http.URL.Query().Get("resourceVersion"))
	s.mutex.Lock()
	dropped := s.dropped
	s.mutex.Unlock()
	go func() {
		defer writer.Close()
		for {
			s.mutex.Lock()
			events, changed, open := s.history[seen:], s.changed, dropped == s.dropped
			s.mutex.Unlock()
			if !open {
				return
			}
			for _, e := range events {
				if r.selects(e.Object) && json.NewEncoder(writer).Encode(e) != nil {
					return
				}
			}
			seen += len(events)
			select {
			case <-changed:
			case <-dropped:
			case <-r.http.Context().Done():
				return
			}
		}
	}()
	return reader
}
