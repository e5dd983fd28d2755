package ociimage

import (
	"archive/tar"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// Save writes an OCI archive, which skopeo, podman and ctr read. The same image gives the same bytes.
func Save(index v1.ImageIndex, name, file string) error {
	dir, err := os.MkdirTemp("", "oc-mco-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	tree, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := tree.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": name,
		"io.containerd.image.name": name})); err != nil {
		return err
	}
	out, err := os.Create(file)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(out)
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := os.ReadFile(filepath.Join(dir, path))
		return errors.Join(err, addFile(archive, path, 0o644, contents))
	})
	return errors.Join(err, archive.Close(), out.Close())
}
