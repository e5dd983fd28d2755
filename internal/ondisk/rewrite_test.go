package ondisk

import (
	"slices"
	"strings"
	"testing"
)

func fileEntry(path, contents string) Entry {
	return Entry{Path: path, Contents: []byte(contents), Mode: 0o644, Validated: !Skipped(path), Skipped: Skipped(path)}
}

func unitEntry(name string) Entry {
	entry := fileEntry(UnitDir+"/"+name, "[Install]")
	entry.Unit, entry.Enabled = name, new(true)
	return entry
}

func diskWith(entries ...Entry) Disk {
	request := Request{Units: map[string]bool{}}
	for _, entry := range entries {
		if request.Write = append(request.Write, entry.write()); entry.Unit != "" {
			request.Units[entry.Unit] = true
		}
	}
	return Disk{}.After(request)
}

func TestARewriteLeavesSkippedFilesAndVitalUnitsEnabled(t *testing.T) {
	const kubeletCA = "/etc/kubernetes/kubelet-ca.crt"
	old := []Entry{fileEntry("/etc/same", "a"), fileEntry("/etc/changed", "bad"), fileEntry("/etc/gone", "bad"), unitEntry("bad.service"), unitEntry("crio.service")}
	target := []Entry{fileEntry("/etc/same", "a"), fileEntry("/etc/changed", "good"), fileEntry(kubeletCA, "stale")}
	const removals = "remove /etc/gone; remove " + UnitDir + "/bad.service; remove " + UnitDir + "/crio.service; disable bad.service"
	for want, disk := range map[string]Disk{
		"write /etc/changed; " + removals:                          diskWith(append(old, fileEntry(kubeletCA, "rotated"))...),
		"write /etc/changed; write " + kubeletCA + "; " + removals: diskWith(old...),
	} {
		if got := strings.Join(Rewrite(old, target, disk).Describe(), "; "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOnlyCredentialsThatNoConfigHasAreARisk(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	config := []Entry{
		fileEntry("/etc/pki/edited", "a"), fileEntry("/etc/pki/intact", "a"), fileEntry("/etc/pki/absent", "a"),
		fileEntry("/etc/by-content", certificate), fileEntry("/etc/plain", "a"), fileEntry(PullSecretPath, "{}"),
	}
	disk := diskWith(fileEntry("/etc/pki/edited", "b"), config[1], fileEntry("/etc/by-content", "b"), fileEntry("/etc/plain", "b"), fileEntry(PullSecretPath, "b"))
	var paths []string
	for _, entry := range config {
		paths = append(paths, entry.Path)
	}
	if got := EditedCredentials(paths, disk, config); !slices.Equal(got, []string{"/etc/pki/edited", "/etc/by-content", PullSecretPath}) {
		t.Error("got", got)
	}
}
