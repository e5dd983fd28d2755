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
		if request.Write = append(request.Write, entry.Write()); entry.Unit != "" {
			request.Units[entry.Unit] = true
		}
	}
	return Disk{}.After(request)
}

func TestARewriteLeavesSkippedFilesAndVitalUnitsEnabled(t *testing.T) {
	const kubeletCA = "/etc/kubernetes/kubelet-ca.crt"
	old := []Entry{fileEntry("/etc/same", "a"), fileEntry("/etc/changed", "bad"), fileEntry("/etc/gone", "bad"),
		unitEntry("bad.service"), unitEntry("crio.service")}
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
	disk := diskWith(fileEntry("/etc/pki/edited", "b"), config[1], fileEntry("/etc/by-content", "b"), fileEntry("/etc/plain", "b"),
		fileEntry(PullSecretPath, "b"))
	var paths []string
	for _, entry := range config {
		paths = append(paths, entry.Path)
	}
	if got := EditedCredentials(paths, disk, config); !slices.Equal(got, []string{"/etc/pki/edited", "/etc/by-content", PullSecretPath}) {
		t.Error("got", got)
	}
}

func TestARewriteUnmasksAndPresetsUnitsOfTheOS(t *testing.T) {
	enables := func(unit string) Entry {
		return Entry{Path: UnitDir + "/" + unit, Unit: unit, Enabled: new(true), EnablementOnly: true}
	}
	disk := Disk{Units: map[string]string{"masked.service": "masked"}}.After(Request{Write: []Write{{Path: UnitDir + "/masked.service", Link: "/dev/null"}}})
	got := Rewrite([]Entry{enables("nftables.service")}, []Entry{enables("masked.service")}, disk).Describe()
	if !slices.Equal(got, []string{"remove " + UnitDir + "/masked.service", "enable masked.service", "preset nftables.service"}) {
		t.Error("got", got)
	}
}

func TestEnablementHoldsOnlyADaemonThatValidatesIt(t *testing.T) {
	parse := func(release, enabled string) *Rendered {
		config, err := ParseRendered([]byte(`{"metadata":{"name":"rendered-worker-` + strings.Repeat("0", 32) + `",
			"annotations":{"` + ReleaseVersionKey + `":"` + release + `"}},
			"spec":{"config":{"ignition":{"version":"3.2.0"},
			"systemd":{"units":[{"name":"a.service","contents":"[Install]\nWantedBy=b.target","enabled":` + enabled + `}]}}}}`))
		if err != nil {
			t.Fatal(err)
		}
		return config
	}
	for release, holds := range map[string]bool{"4.17.9": false, "4.18.0-rc.1": true, "": true} {
		rescue := Rescue{Old: parse(release, "false"), Target: parse(release, "true")}
		rescue.Disk = diskWith(rescue.Old.Entries...)
		if rescue.HoldsDaemon() != holds {
			t.Errorf("%q: want %t", release, holds)
		}
	}
}
