// Command dist packs built plugins into archives, and writes their checksums and krew's manifest, for make dist.
package main

import (
	"cmp"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/oc-mco/oc-mco/internal/build"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

// release is the archives of one version.
type release struct {
	version, url, homepage string
	archives               []archive
}

type archive struct{ os, arch, program, name, checksum string }

func main() {
	log.SetFlags(0)
	var r release
	flag.StringVar(&r.url, "url", "", "the folder that the archives will be downloaded from")
	flag.StringVar(&r.homepage, "homepage", "", "for the manifest")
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
		a.checksum = ondisk.Checksum(packed)
		r.archives = append(r.archives, a)
		fmt.Fprintf(&checksums, "%s  %s\n", a.checksum, a.name)
	}
	fmt.Printf("%swrote those, checksums.txt and %s\n", checksums.String(), manifest)
	return errors.Join(os.WriteFile(filepath.Join(dir, "checksums.txt"), []byte(checksums.String()), 0o644), r.writeManifest(manifest))
}

// identify asks the program itself, so that no name can be wrong.
func (r *release) identify(program string) (archive, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return archive{}, err
	} else if r.version = build.VersionOf(info); !strings.HasPrefix(r.version, "v") {
		return archive{}, errors.New(program + " has no version, which comes from git; build it in a clone")
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	a, suffix := archive{os: settings["GOOS"], arch: settings["GOARCH"], program: "oc-mco"}, ".tar.gz"
	if a.os == "windows" {
		a.program, suffix = "oc-mco.exe", ".zip"
	}
	a.name = fmt.Sprintf("oc-mco_%s_%s_%s%s", strings.ReplaceAll(r.version, "+", "-"), a.os, a.arch, suffix)
	return a, nil
}
