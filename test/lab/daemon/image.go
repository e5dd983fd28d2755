package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/lab/kube"
)

// system is a config, and the layered image that takes the place of its osImageURL, if any.
type system struct {
	*mco.Config
	image string
}

func (s system) is(other system) bool { return s.Name == other.Name && s.image == other.image }

// withImage is the config that the daemon compares, validates and stages.
func (s system) withImage() *mco.Config {
	if s.image == "" {
		return s.Config
	}
	config := *s.Config
	config.Spec.OSImageURL = s.image
	return &config
}

func (d *Daemon) store(s system) error {
	if err := d.Machine.StoreCurrentConfig(s.Config); err != nil {
		return err
	}
	return d.Machine.StoreCurrentImage(s.image)
}

// setDone removes both image annotations of a node that has none.
func (d *Daemon) setDone(ctx context.Context, s system) error {
	annotations := map[string]any{kube.State: "Done", kube.CurrentConfig: s.Name, kube.Reason: "", kube.CurrentImage: s.image}
	if s.image == "" {
		annotations[kube.CurrentImage], annotations[kube.DesiredImage] = nil, nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
	if err == nil {
		_, err = d.Writer.Core.CoreV1().Nodes().Patch(ctx, d.Node, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (host) CurrentImage() (string, error) {
	image, err := os.ReadFile(kube.CurrentImageFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(image)), err
}

func (host) StoreCurrentImage(image string) error {
	return writeFile(kube.CurrentImageFile, []byte(image), 0o644)
}
