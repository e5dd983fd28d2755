package create

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"unicode"

	butane "github.com/coreos/ignition/v2/butane/config"
	"github.com/coreos/ignition/v2/butane/config/common"
	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
)

// butaneVersion gives Ignition spec 3.2, which every supported release takes.
const butaneVersion = "4.12.0"

// document is a Butane config. Butane makes the MachineConfig of it, since the daemon takes another spelling of a file for a change.
type document struct {
	Variant  string `yaml:"variant"`
	Version  string `yaml:"version"`
	Metadata struct {
		Name   string            `yaml:"name"`
		Labels map[string]string `yaml:"labels"`
	} `yaml:"metadata"`
	OpenShift struct {
		KernelArguments []string `yaml:"kernel_arguments"`
	} `yaml:"openshift,omitempty"`
	Passwd struct {
		Users []user `yaml:"users"`
	} `yaml:"passwd,omitempty"`
	Storage struct {
		Files []file `yaml:"files"`
	} `yaml:"storage,omitempty"`
	Systemd struct {
		Units []unit `yaml:"units"`
	} `yaml:"systemd,omitempty"`
}

type user struct {
	Name string   `yaml:"name"`
	Keys []string `yaml:"ssh_authorized_keys,omitempty"`
}

type file struct {
	Path      string `yaml:"path"`
	Mode      octal  `yaml:"mode"`
	Overwrite bool   `yaml:"overwrite"`
	Contents  struct {
		Inline       *text   `yaml:"inline,omitempty"`
		Source       string  `yaml:"source,omitempty"`
		Compression  *string `yaml:"compression,omitempty"`
		Verification struct {
			Hash string `yaml:"hash"`
		} `yaml:"verification,omitempty"`
	} `yaml:"contents"`
}

type unit struct {
	Name     string `yaml:"name"`
	Enabled  bool   `yaml:"enabled,omitempty"`
	Contents text   `yaml:"contents,omitempty"`
	Dropins  []unit `yaml:"dropins,omitempty"`
}

type octal fs.FileMode

func (mode octal) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprintf("0%03o", mode)}, nil
}

type text string

// MarshalYAML quotes a text that starts with white space, whose block the encoder gets wrong.
func (t text) MarshalYAML() (any, error) {
	if strings.TrimLeftFunc(string(t), unicode.IsSpace) != string(t) {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
	}
	return string(t), nil
}

// isPlain reports a text that a terminal shows as it is.
func isPlain(contents []byte) bool {
	return !diff.Binary(contents) && !bytes.ContainsFunc(contents, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsGraphic(r) })
}

func newFile(path string, mode fs.FileMode, contents []byte) file {
	entry := file{Path: path, Mode: octal(mode), Overwrite: true}
	if isPlain(contents) {
		entry.Contents.Inline = new(text(contents))
	} else {
		// Before OpenShift 4.20 a file inherits the compression of the one it replaces.
		entry.Contents.Source, entry.Contents.Compression = "data:;base64,"+base64.StdEncoding.EncodeToString(contents), new("")
	}
	return entry
}

// translate gives both forms, and the MachineConfig decoded.
func (d document) translate(name string, labels map[string]string) (Config, *mco.Config, error) {
	d.Variant, d.Version = "openshift", butaneVersion
	d.Metadata.Name, d.Metadata.Labels = name, labels
	var source bytes.Buffer
	encoder := yaml.NewEncoder(&source)
	encoder.SetIndent(2)
	if err := encoder.Encode(d); err != nil {
		return Config{}, nil, err
	}
	made, report, err := butane.TranslateBytes(source.Bytes(), common.TranslateBytesOptions{})
	for _, entry := range report.Entries {
		if entry.Kind.IsFatal() {
			return Config{}, nil, fmt.Errorf("this gives no valid config: %s", entry.Message)
		}
	}
	if err != nil {
		return Config{}, nil, fmt.Errorf("this gives no valid config: %w", err)
	}
	object, err := kyaml.YAMLToJSON(made)
	if err != nil {
		return Config{}, nil, err
	}
	decoded := &mco.Config{}
	return Config{name, object, source.String()}, decoded, json.Unmarshal(object, decoded)
}
