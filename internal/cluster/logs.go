package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// maxLogLines keeps the server from sending far more than is kept.
const maxLogLines = 40_000

// Log reads the end of a container's log, of its previous run if asked. Each line starts with its time, as in a must-gather.
// A container that has had no previous run gives an error that is Absent.
func (c *Cluster) Log(ctx context.Context, namespace, pod, container string, previous bool) (string, error) {
	if c.Offline() {
		return c.offline.log(manifest.LogName{Namespace: namespace, Pod: pod, Container: container, Previous: previous})
	}
	options := &corev1.PodLogOptions{Container: container, Previous: previous, Timestamps: true, TailLines: new(int64(maxLogLines))}
	body, err := c.Core.CoreV1().Pods(namespace).GetLogs(pod, options).Stream(ctx)
	if previous && apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "not found") {
		return "", apierrors.NewNotFound(corev1.Resource("pods/log"), pod)
	} else if err != nil {
		return "", withoutURL(err)
	}
	defer body.Close()
	return manifest.LogEnd(body)
}

// log goes back to the files once for all containers of that name, since an archive can only be read from its start.
func (c *offlineFiles) log(name manifest.LogName) (string, error) {
	load, _ := c.logs.LoadOrStore([2]string{name.Namespace, name.Container}, sync.OnceValues(func() (map[manifest.LogName]string, error) {
		all := map[manifest.LogName]string{}
		for _, path := range c.rereadable {
			found, err := manifest.LoadLogs(path, func(other manifest.LogName) bool {
				return other.Namespace == name.Namespace && other.Container == name.Container
			})
			if err != nil {
				return nil, err
			}
			maps.Copy(all, found)
		}
		return all, nil
	}))
	logs, err := load.(func() (map[manifest.LogName]string, error))()
	text, found := logs[name]
	if err == nil && !found {
		err = fmt.Errorf("the log of pod/%s is %w", name.Pod, ErrNotCaptured)
	}
	return text, err
}

// events goes back for the Events of a must-gather, which few commands need.
func (c *offlineFiles) events(namespace string) ([]manifest.Object, error) {
	files := &manifest.Manifest{}
	if kept, err := c.listKept(Events, namespace); err == nil {
		files.Objects, files.Lists = kept, append(files.Lists, Events.GroupKind())
	}
	for _, path := range c.withEvents {
		found, err := manifest.Loader{
			Opens: func(place manifest.Place) bool {
				return isEvents(place) && (namespace == "" || place.Namespace == namespace)
			},
			Keeps: func(object manifest.Object) bool { return object.GroupKind == Events.GroupKind() },
		}.Load([]string{path})
		if err == nil {
			files.Merge(found)
		} else if !errors.Is(err, manifest.ErrNoObjects) {
			return nil, err
		}
	}
	events, err := indexFiles(files, nil)
	if err != nil {
		return nil, err
	}
	return events.listKept(Events, namespace)
}

func isEvents(place manifest.Place) bool {
	return place.Group == Events.Group && place.Resource == Events.Resource
}
