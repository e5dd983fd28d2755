// Package ociimage builds container images without a container engine.
package ociimage

import (
	"archive/tar"
	"bytes"
	"io"
	"maps"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Image is scratch plus one static program.
type Image struct {
	// Programs has the program for each architecture.
	Programs map[string][]byte
	// Path is where the program lies in the image, and Links are other names for it.
	Path    string
	Links   []string
	Command []string
	// User is root if it is "".
	User string
}

// Build gives the same digest for the same input.
func (i Image) Build() (v1.ImageIndex, error) {
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, arch := range slices.Sorted(maps.Keys(i.Programs)) {
		built, err := i.buildFor(arch)
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
	}
	return index, nil
}

func (i Image) buildFor(arch string) (v1.Image, error) {
	files, err := i.files(i.Programs[arch])
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		Architecture: arch, OS: "linux", RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: i.Command, User: i.User, Env: []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func (i Image) files(program []byte) ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	if err := addFile(archive, i.Path[1:], 0o755, program); err != nil {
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

func addFile(archive *tar.Writer, name string, mode int64, contents []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(contents))}); err != nil {
		return err
	}
	_, err := archive.Write(contents)
	return err
}
