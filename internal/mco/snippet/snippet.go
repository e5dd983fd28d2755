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
	entry := types.File{Node: types.Node{Path: path, Overwrite: new(true)}}
	// Before OpenShift 4.20 a file inherits the compression of the one it replaces.
	entry.Contents, entry.Mode = types.Resource{Source: new(dataURL(contents)), Compression: new("")}, new(int(mode))
	if hashed {
		entry.Contents.Verification.Hash = new(fmt.Sprintf("sha512-%x", sha512.Sum512(contents)))
	}
	return json.Marshal(types.Config{Ignition: types.Ignition{Version: "3.2.0"}, Storage: types.Storage{Files: []types.File{entry}}})
}

// Unit is File for a unit or, if dropin is set, for that drop-in of the unit.
func Unit(name, dropin, contents string) ([]byte, error) {
	unit := types.Unit{Name: name, Contents: &contents}
	if dropin != "" {
		unit.Contents, unit.Dropins = nil, []types.Dropin{{Name: dropin, Contents: &contents}}
	}
	return json.Marshal(types.Config{Ignition: types.Ignition{Version: "3.2.0"}, Systemd: types.Systemd{Units: []types.Unit{unit}}})
}

// Service is a config of spec 3.2 that writes a program, and enables a unit.
func Service(name, unit, path string, program []byte) ([]byte, error) {
	entry := types.File{Node: types.Node{Path: path, Overwrite: new(true)}}
	entry.Contents.Source, entry.Mode = new(dataURL(program)), new(0o755)
	return json.Marshal(types.Config{
		Ignition: types.Ignition{Version: "3.2.0"}, Storage: types.Storage{Files: []types.File{entry}},
		Systemd: types.Systemd{Units: []types.Unit{{Name: name, Contents: &unit, Enabled: new(true)}}},
	})
}

func dataURL(contents []byte) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString(contents)
}
