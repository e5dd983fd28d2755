package ignition

import (
	"strings"
	"testing"
)

func rerunOf(t *testing.T, body string) (string, error) {
	t.Helper()
	config, err := Parse([]byte(`{"ignition":{"version":"3.4.0"},` + body + `}`))
	if err != nil {
		t.Fatal(err)
	}
	document, err := config.ForRerun(map[string][]byte{"/etc/extra": nil}, func(path string) bool { return path == "/etc/omitted" })
	return string(document), err
}

func TestARerunRefusesWhatIsUnsafeASecondTime(t *testing.T) {
	for body, want := range map[string]string{
		`"storage":{"disks":[{"device":"/dev/sdb","wipeTable":true}]}`:                    "storage.disks would be applied again",
		`"storage":{"filesystems":[{"device":"/dev/sdb","format":"xfs"}]}`:                "storage.filesystems would be applied again",
		`"storage":{"raid":[{"name":"a","level":"raid0","devices":["/dev/a","/dev/b"]}]}`: "storage.raid would be applied again",
		`"storage":{"luks":[{"name":"a","device":"/dev/sdb"}]}`:                           "storage.luks would be applied again",
		`"kernelArguments":{"shouldExist":["a"]}`: "cannot " +
			"be applied twice",
		`"storage":{"files":[{"path":"/etc/a","append":[{"source":"data:,a"}]}]}`: "cannot " +
			"be applied twice",
		`"storage":{"files":[{"path":"/etc/a","contents":{"source":"https://a.test/a"}}]}`: "/etc/a",
		`"storage":{"links":[{"path":"/etc/a","target":"/etc/b","hard":true}]}`:            "hard link",
		`"storage":{"files":[{"path":"/etc/a","contents":{"source":"data:,a","verification":{"hash":"sha256-` + strings.Repeat("0", 64) +
			`"}}}]}`: "verification hash",
	} {
		if document, err := rerunOf(t, body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q and %v, want %q", body, document, err, want)
		}
	}
}

func TestARerunOverwritesAllButDirectories(t *testing.T) {
	document, err := rerunOf(t, `"storage":{"directories":[{"path":"/var/data","overwrite":true}],
		"files":[{"path":"/etc/empty"},{"path":"/etc/omitted"}],"links":[{"path":"/etc/link","target":"/a"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	config, _ := Parse([]byte(document))
	storage := config.lifted.Storage
	if valueOf(storage.Directories[0].Overwrite) || !valueOf(storage.Links[0].Overwrite) || len(storage.Files) != 2 {
		t.Fatal("got", document)
	}
	for i, path := range []string{"/etc/empty", "/etc/extra"} {
		if file := storage.Files[i]; file.Path != path || !valueOf(file.Overwrite) {
			t.Errorf("%s is not overwritten in %s", path, document)
		}
	}
}
