package node

import (
	"strings"
	"testing"
)

func TestDisksAreCountedOrUnknown(t *testing.T) {
	for name, c := range map[string]struct {
		facts map[string]string
		want  Disks
	}{
		"no answer": {nil, Disks{-1, -1}},
		"a grown XFS root": {
			map[string]string{"root": "xfs", "xfs": "meta-data=/dev/sda4 isize=512 agcount=412, agsize=1 blks",
				"labels": "ext4 boot 1 part\nxfs root 2 part\nlisted"},
			Disks{412, 1},
		},
		"xfs_info and lsblk fail": {map[string]string{"root": "xfs", "labels": "ext4 boot 1 part\n"}, Disks{-1, -1}},
		"a mirror": {
			map[string]string{"root": "ext4", "labels": strings.Repeat("linux_raid_member boot 7 part\next4 boot 1 raid1\n", 2) + "listed"},
			Disks{0, 1},
		},
		"a second install": {map[string]string{"root": "ext4", "labels": "ext4 boot 1 part\next4 boot 2 part\nlisted"}, Disks{0, 2}},
	} {
		if got := rawFacts(c.facts).disks(); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTheBootedImageIsReadFromEachFormOfOrigin(t *testing.T) {
	const image = "registry.example.com/os@sha256:1"
	for _, origin := range []string{
		`"container-image-reference":"ostree-unverified-registry:` + image + `"`,
		`"container-image-reference":"ostree-unverified-image:containers-storage:` + image + `"`,
		`"container-image-reference":"ostree-image-signed:docker://` + image + `"`,
		`"custom-origin":["pivot://` + image + `","Managed by machine-config-operator"]`,
	} {
		status := `{"deployments":[{"booted":true,` + origin + `},{"container-image-reference":"another"}]}`
		if got := (rawFacts{"status": status}).os().Image; got != image {
			t.Errorf("%s: got %q", origin, got)
		}
	}
}
