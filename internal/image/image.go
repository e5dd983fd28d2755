// Package image builds container images without a container engine.
package image

import (
	"archive/tar"
	"bytes"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Image is scratch plus one static program.
type Image struct {
	Tag, Arch string
	// Path is where Program lies in the image, and Links are other names for it.
	Path    string
	Program []byte
	Links   []string
	Command []string
}

// Write saves the image as an archive that podman, skopeo and ctr read. The
// same input gives the same bytes.
func (i Image) Write(file string) error {
	tag, err := name.NewTag(i.Tag)
	if err != nil {
		return err
	}
	files, err := i.files()
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil })
	if err != nil {
		return err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		Architecture: i.Arch, OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: i.Command, Env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}},
	})
	if err != nil {
		return err
	}
	built, err := mutate.AppendLayers(base, layer)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(file, tag, built)
}

func (i Image) files() ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := archive.WriteHeader(&tar.Header{Name: i.Path[1:], Mode: 0o755, Size: int64(len(i.Program))}); err != nil {
		return nil, err
	}
	if _, err := archive.Write(i.Program); err != nil {
		return nil, err
	}
	for _, link := range i.Links {
		if err := archive.WriteHeader(&tar.Header{Name: link[1:], Typeflag: tar.TypeSymlink, Linkname: i.Path, Mode: 0o777}); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}
