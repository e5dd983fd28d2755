package main

import (
	"bytes"
	"os"
	"strings"
	"text/template"
)

func (r *release) writeManifest(file string) error {
	type platform struct{ OS, Arch, URI, Checksum, Program string }
	values := struct {
		Version, Homepage string
		Platforms         []platform
	}{Version: r.version, Homepage: r.homepage}
	for _, a := range r.archives {
		values.Platforms = append(values.Platforms, platform{a.os, a.arch, strings.TrimSuffix(r.url, "/") + "/" + a.name, a.checksum, a.program})
	}
	manifest, err := template.ParseFiles("krew/mco.yaml.tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := manifest.Execute(&text, values); err != nil {
		return err
	}
	return os.WriteFile(file, text.Bytes(), 0o644)
}
