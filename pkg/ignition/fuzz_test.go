package ignition

import (
	"io/fs"
	"path"
	"testing"

	"github.com/oc-mco/oc-mco/test/fixtures"
)

func FuzzPointer(f *testing.F) {
	fixtures.Seed(f,
		`{"ignition":{"config":{"merge":[{"source":"https://u:p@api-int:22623/config/worker?a=b#c"}]},`+
			`"security":{"tls":{"certificateAuthorities":[{"source":"data:,a"}]}},"version":"3.2.0"}}`,
		`{"ignition":{"config":{"append":[{"source":"https:\/\/[::1]:22623\/config\/worker","verification":{}}]},"version":"2.2.0"},`+
			`"note":"https:\/\/[::1]:22623\/config\/worker"}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		pointer, err := ParsePointer(data)
		if err != nil {
			return
		}
		pointer.Authorities()
		edited, err := pointer.WithPool("other")
		if err != nil {
			return
		}
		before, after := *pointer.server, *edited.server
		before.Path, before.RawPath, after.Path, after.RawPath = "", "", "", ""
		if edited.Pool() != "other" || before.String() != after.String() || edited.Version() != pointer.Version() ||
			len(edited.InlineContents()) != len(pointer.InlineContents()) {
			t.Errorf("%s became %s", data, edited.Bytes())
		}
	})
}

func FuzzParse(f *testing.F) {
	fixtures.Seed(f,
		`{"ignition":{"version":"3.2.0"},"storage":{"files":[{"path":"/a","mode":420,"contents":{"source":"data:;base64,YQ=="}}]},`+
			`"systemd":{"units":[{"name":"a.service","dropins":[{"name":"a.conf"}]}]}}`,
		`{"ignition":{"version":"2.2.0"},"storage":{"files":[{"filesystem":"root","path":"/a","contents":{"source":"data:,a"}}]},`+
			`"passwd":{"users":[{"name":"core","sshAuthorizedKeys":["a"]}]}}`)
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := Parse(data)
		if err != nil {
			return
		}
		for _, file := range config.Files() {
			if _, _ = file.Contents(); !path.IsAbs(file.Path) || file.Mode > fs.ModePerm {
				t.Errorf("accepted %+v", file)
			}
		}
	})
}
