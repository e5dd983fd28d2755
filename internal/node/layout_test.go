package node

import "testing"

func TestOnlyTheRootAndWhatOstreeKeepsOnItAreMountedInAFirstBoot(t *testing.T) {
	const coreOS = "0:30 /\n8:4 /sysroot\n8:4 /etc\n8:3 /boot\n"
	for _, c := range []struct{ mounts, path, want string }{
		{"8:4 /var", "/var/lib/kubelet/config.json", ""},
		{"8:4 /var", "/etc/chrony.conf", ""},
		{"8:5 /var", "/var/lib/kubelet/config.json", "/var"},
		{"8:4 /var\n8:16 /var/lib/containers", "/var/lib/kubelet/config.json", ""},
		{"8:4 /var\n8:16 /var/lib/kubelet", "/var/lib/kubelet/config.json", "/var/lib/kubelet"},
		{"8:4 /var\n8:16 /var/lib/kube", "/var/lib/kubelet/config.json", ""},
		{"8:4 /var\n0:55 /var/my\\x20share", "/var/my share/a", "/var/my share"},
	} {
		if got := (rawFacts{"mounts": coreOS + c.mounts}).layout().SeparateMount(c.path); got != c.want {
			t.Errorf("%s with %q: got %q, want %q", c.path, c.mounts, got, c.want)
		}
	}
}

func TestTheSpaceAfterTheRootPartitionIsMeasuredOrUnknown(t *testing.T) {
	const root = "start:1000\nsize:5000\n../sda3/start:200\n../sda4/start:1000\n"
	for name, c := range map[string]struct {
		mounts, sectors string
		free            int64
		known           bool
	}{
		"grown already":         {"8:4 /sysroot", root + "../size:6033", 33 * 512, true},
		"a disk made larger":    {"8:4 /sysroot", root + "../size:9000", 3000 * 512, true},
		"a partition behind it": {"8:4 /sysroot", root + "../size:9000\n../sda5/start:6000", 0, true},
		"a gap before the next": {"8:4 /sysroot", root + "../size:9000\n../sda6/start:8000\n../sda5/start:7000", 1000 * 512, true},
		"a mirror":              {"9:127 /sysroot", "size:5000", 0, false},
		"no disk":               {"0:40 /", "", 0, true},
		"no answer":             {"", "", 0, false},
	} {
		free, known := rawFacts{"mounts": c.mounts, "sectors": c.sectors}.layout().FreeAfterRoot()
		if free != c.free || known != c.known {
			t.Errorf("%s: got %d and %t, want %d and %t", name, free, known, c.free, c.known)
		}
	}
}
