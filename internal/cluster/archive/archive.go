// Package archive writes a backup: plain manifests in a tar.gz, which every reader of files takes.
package archive

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/cluster/retry"
	"github.com/oc-mco/oc-mco/internal/mco/machineapi"
)

// essential kinds make the backup, and the others let more of the reports run on it.
var (
	essential = []cluster.Kind{cluster.Pools, cluster.Configs, cluster.Nodes}
	others    = append([]cluster.Kind{
		cluster.Secrets, cluster.MachineSets, cluster.Machines, cluster.ControllerConfigs, cluster.MachineConfigurations,
		cluster.OSConfigs, cluster.OSBuilds, cluster.OSImageStreams, cluster.ClusterVersions, cluster.Infrastructures,
	}, cluster.GeneratingKinds...)
)

// Contents is what goes in a backup.
type Contents struct {
	Objects map[cluster.Kind][]*unstructured.Unstructured
	Unread  []cluster.Gap
	// UserDataError is why the server did not give the user-data. Offline files may lack them.
	UserDataError error
}

// Collect fails unless it can read pools, configs and nodes.
func Collect(ctx context.Context, c *cluster.Cluster) (*Contents, error) {
	contents, gaps := &Contents{Objects: map[cluster.Kind][]*unstructured.Unstructured{}}, &cluster.Gaps{}
	for _, kind := range slices.Concat(essential, others) {
		namespace := ""
		if kind == cluster.Secrets || kind == cluster.MachineSets || kind == cluster.Machines {
			namespace = machineapi.Namespace
		}
		objects, err := cluster.List[unstructured.Unstructured](ctx, c, kind, namespace)
		if err != nil && (slices.Contains(essential, kind) || retry.Transient(err) || ctx.Err() != nil) {
			return nil, fmt.Errorf("reading %s: %w", kind.Resource, err)
		} else if kind == cluster.OSImageStreams && cluster.Absent(err) {
			// Most releases have none, so it is not missed.
			continue
		} else if err != nil {
			if gaps.Note(kind.Resource, err) && slices.Contains(cluster.GeneratingKinds, kind) {
				// A release that lacks the kind has none of it.
				contents.Objects[kind] = nil
			}
			if kind == cluster.Secrets && !cluster.Absent(err) {
				contents.UserDataError = err
			}
			continue
		}
		// The other secrets there are the cloud's credentials.
		contents.Objects[kind] = slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
			_, isUserData, _ := unstructured.NestedFieldNoCopy(object.Object, "data", machineapi.UserDataKey)
			return kind == cluster.Secrets && !isUserData
		})
	}
	contents.Unread = gaps.List()
	return contents, nil
}

// CollectConfigs reads the named MachineConfigs, and nothing else. It passes over one that is gone.
func CollectConfigs(ctx context.Context, c *cluster.Cluster, names []string) (*Contents, error) {
	contents := &Contents{Objects: map[cluster.Kind][]*unstructured.Unstructured{}}
	for _, name := range names {
		config, err := cluster.Get[unstructured.Unstructured](ctx, c, cluster.Configs, "", name)
		if err == nil {
			contents.Objects[cluster.Configs] = append(contents.Objects[cluster.Configs], config)
		} else if !cluster.Absent(err) {
			return nil, fmt.Errorf("reading machineconfig/%s: %w", name, err)
		}
	}
	return contents, nil
}

// CheckFree fails unless a backup can be made at the path without replacing anything.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists, and a backup never replaces a file; name another", path)
	} else if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a folder; make it first", filepath.Dir(path))
	}
	return nil
}

// VersionOf tells one state of an object from every other, of any cluster.
func VersionOf(object metav1.Object) string {
	return string(object.GetUID()) + " " + object.GetResourceVersion()
}

// ConfigVersions gives the VersionOf each MachineConfig in a backup. It is empty for any other path.
func ConfigVersions(path string) map[string]string {
	versions := map[string]string{}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return versions
	}
	written, err := manifest.Load([]string{path}, nil)
	if err != nil || len(written.Objects) == 0 || written.Objects[0].GroupKind != manifest.Backup.GroupKind() {
		return versions
	}
	for _, object := range written.Objects {
		if header, err := cluster.Decode[metav1.PartialObjectMetadata](object); err == nil && object.GroupKind == cluster.Configs.GroupKind() {
			versions[object.Name] = VersionOf(header)
		}
	}
	return versions
}

// Write gives the file its name only once it has been read back whole.
func (c *Contents) Write(path string, now time.Time) error {
	// It has mode 0600 from the start.
	file, err := os.CreateTemp(filepath.Dir(path), ".oc-mco-backup-*.tar.gz")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	defer func() { _ = os.Remove(file.Name()) }()
	count, err := c.pack(file, now)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	if written, err := manifest.Load([]string{file.Name()}, nil); err != nil || len(written.Objects) != count {
		return errors.Join(errors.New("the backup does not read back whole"), err)
	}
	// A rename would replace a file that has appeared since, so take the name first.
	reserved, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(reserved.Close(), os.Rename(file.Name(), path)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (c *Contents) pack(out io.Writer, now time.Time) (count int, err error) {
	packed := gzip.NewWriter(out)
	files := tar.NewWriter(packed)
	add := func(name string, document cluster.Fields) {
		data, problem := json.Marshal(document)
		headerErr := files.WriteHeader(&tar.Header{Name: name + ".json", Mode: 0o600, Size: int64(len(data)), ModTime: now})
		_, writeErr := files.Write(data)
		err = errors.Join(err, problem, headerErr, writeErr)
	}
	add("backup", cluster.Fields{
		"apiVersion": manifest.Backup.GroupVersion().String(), "kind": manifest.Backup.Kind,
		"metadata": cluster.Fields{"name": "backup", "creationTimestamp": now.UTC().Format(time.RFC3339)},
	})
	for _, kind := range slices.Concat(essential, others) {
		objects, read := c.Objects[kind]
		if read && len(objects) == 0 {
			// It says that there were none, as opposed to not being known.
			add(kind.Resource, cluster.Fields{"apiVersion": kind.GroupVersion().String(), "kind": kind.Name + "List", "items": []string{}})
		}
		for _, object := range objects {
			object.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Name))
			add(kind.Resource+"/"+object.GetName(), object.Object)
			count++
		}
	}
	return count + 1, errors.Join(err, files.Close(), packed.Close())
}
