// Package snippet writes the small Ignition configs that go into our own MachineConfigs.
package snippet

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io/fs"

	"github.com/clarketm/json"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// File is a config of spec 3.2, which every supported release reads, that writes one file.
// Set hashed if the file that it replaces has a verification hash, which it would otherwise inherit.
func File(path string, mode fs.FileMode, contents []byte, hashed bool) ([]byte, error) {
	entry := file(path, mode, contents)
	// Before OpenShift 4.20 a file inherits the compression of the one it replaces.
	entry.Contents.Compression = new("")
	if hashed {
		entry.Contents.Verification.Hash = new(fmt.Sprintf("sha512-%x", sha512.Sum512(contents)))
	}
	return config([]types.File{entry})
}

// Unit is File for a unit or, if dropin is set, for that drop-in of the unit.
func Unit(name, dropin, contents string) ([]byte, error) {
	unit := types.Unit{Name: name, Contents: &contents}
	if dropin != "" {
		unit = types.Unit{Name: name, Dropins: []types.Dropin{{Name: dropin, Contents: &contents}}}
	}
	return config(nil, unit)
}

// Service is a config of spec 3.2 that writes a program, and enables a unit.
func Service(name, unit, path string, program []byte) ([]byte, error) {
	return config([]types.File{file(path, 0o755, program)}, types.Unit{Name: name, Contents: &unit, Enabled: new(true)})
}

func file(path string, mode fs.FileMode, contents []byte) types.File {
	source := types.Resource{Source: new("data:;base64," + base64.StdEncoding.EncodeToString(contents))}
	return types.File{Node: types.Node{Path: path, Overwrite: new(true)}, FileEmbedded1: types.FileEmbedded1{Contents: source, Mode: new(int(mode))}}
}

func config(files []types.File, units ...types.Unit) ([]byte, error) {
	return json.Marshal(types.Config{Ignition: types.Ignition{Version: "3.2.0"}, Storage: types.Storage{Files: files}, Systemd: types.Systemd{Units: units}})
}
