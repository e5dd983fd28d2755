// Command dist packs built plugins into archives, and writes their checksums and krew's manifest, for make dist.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"
	"text/template"
	"time"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// release is the archives of one version. The manifest's template reads the exported fields.
type release struct {
	Version, Homepage, url string
	Platforms              []archive
}

type archive struct{ OS, Arch, Program, URI, Checksum, name string }

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.url, "url", "", "the folder that the archives will be downloaded from")
	flag.StringVar(&r.Homepage, "homepage", "", "for the manifest")
	dir, manifest := flag.String("out", "dist", "the folder to fill"), flag.String("manifest", "krew/mco.yaml", "the manifest to write")
	flag.Parse()
	if err := r.write(flag.Args(), *dir, *manifest); err != nil {
		log.Fatal(err)
	}
}

func (r *release) write(programs []string, dir, manifest string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.MkdirAll(filepath.Dir(manifest), 0o755)); err != nil {
		return err
	}
	var checksums strings.Builder
	for _, program := range programs {
		a, err := r.identify(program)
		if err != nil {
			return err
		}
		packed, err := a.pack(program)
		if err = cmp.Or(err, os.WriteFile(filepath.Join(dir, a.name), packed, 0o644)); err != nil {
			return err
		}
		a.Checksum = ondisk.Checksum(packed)
		a.URI = strings.TrimSuffix(r.url, "/") + "/" + a.name
		r.Platforms = append(r.Platforms, a)
		fmt.Fprintf(&checksums, "%s  %s\n", a.Checksum, a.name)
	}
	fmt.Printf("%swrote those, checksums.txt and %s\n", checksums.String(), manifest)
	return errors.Join(os.WriteFile(filepath.Join(dir, "checksums.txt"), []byte(checksums.String()), 0o644), r.writeManifest(manifest))
}

func (r *release) writeManifest(file string) error {
	manifest, err := template.ParseFiles("krew/mco.yaml.tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := manifest.Execute(&text, r); err != nil {
		return err
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}

// identify asks the program itself, so that no name can be wrong.
func (r *release) identify(program string) (archive, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return archive{}, err
	} else if r.Version = build.VersionOf(info); !strings.HasPrefix(r.Version, "v") {
		return archive{}, errors.New(program + " has no version, which comes from git; build it in a clone")
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	a, suffix := archive{OS: settings["GOOS"], Arch: settings["GOARCH"], Program: "oc-mco"}, ".tar.gz"
	if a.OS == "windows" {
		a.Program, suffix = "oc-mco.exe", ".zip"
	}
	a.name = fmt.Sprintf("oc-mco_%s_%s_%s%s", strings.ReplaceAll(r.Version, "+", "-"), a.OS, a.Arch, suffix)
	return a, nil
}

// epoch stands in for every time, so that the same program gives the same archive. A zip has none earlier.
var epoch = time.Date(1980, 1, 2, 0, 0, 0, 0, time.UTC)

func (a archive) pack(program string) ([]byte, error) {
	files := fstest.MapFS{a.Program: {Mode: 0o755, ModTime: epoch}, "LICENSE": {Mode: 0o644, ModTime: epoch}}
	var programErr, licenceErr error
	files[a.Program].Data, programErr = os.ReadFile(program)
	files["LICENSE"].Data, licenceErr = os.ReadFile("LICENSE")
	if err := errors.Join(programErr, licenceErr); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	var err error
	if a.OS == "windows" {
		writer := zip.NewWriter(&packed)
		err = errors.Join(writer.AddFS(files), writer.Close())
	} else {
		compressor := gzip.NewWriter(&packed)
		writer := tar.NewWriter(compressor)
		err = errors.Join(writer.AddFS(files), writer.Close(), compressor.Close())
	}
	return packed.Bytes(), err
}
