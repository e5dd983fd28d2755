package diff

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/test/golden"
	"github.com/oc-mco/oc-mco/test/scene"
)

func configWith(t *testing.T, value, mode string) *mco.Config {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	fmt.Fprintln(writer, "packed", value)
	config := &mco.Config{}
	err := errors.Join(writer.Close(), yaml.Unmarshal([]byte(`spec: {osImageURL: os-`+value+`, kernelArguments: [same, `+value+`], config: {
  ignition: {version: 3.2.0},
  passwd: {users: [{name: core, sshAuthorizedKeys: [key-`+value+`], passwordHash: hash-`+value+`}]},
  systemd: {units: [{name: a.service, contents: "[Unit]\nDescription=`+value+`\n", dropins: [{name: d.conf, contents: "#`+value+`\n"}]}]},
  storage: {files: [
    {path: /etc/packed, contents: {compression: gzip, source: "data:;base64,`+base64.StdEncoding.EncodeToString(packed.Bytes())+`"}},
    {path: /etc/binary, contents: {source: "data:,%00`+value+`"}},
    {path: /etc/mode, mode: `+mode+`},
    {path: /etc/only-`+value+`, contents: {compression: gzip, source: "data:,plain"}},
    {path: /etc/respelt, contents: {source: "data:text/`+value+`,same"}},
    {path: /etc/auth.json, contents: {source: "data:,%7B%22auth%22:%22secret-`+value+`%22%7D"}}]}}}`), config))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func TestEveryPartOfAConfigIsDecoded(t *testing.T) {
	old, next := configWith(t, "old", "420"), configWith(t, "new", "384")
	compare := func(old *mco.Config, showSecrets bool) string {
		changes, err := Compare(old, next, showSecrets)
		if err != nil {
			t.Fatal(err)
		}
		return scene.Text(t, changes)
	}
	golden.Assert(t, "every-part", compare(old, false))
	scene.Holds(t, compare(old, false), "+packed new", "mode 0644 -> mode 0600", "xxxxx-changed", "status: rewritten", "!secret-", "!hash-")
	scene.Holds(t, compare(old, true), "secret-new", "hash-new")
	scene.Holds(t, compare(next, false), "!name:")
}
