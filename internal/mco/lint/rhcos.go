package lint

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// These name what RHCOS is known to have. A release may have more, so to be missing here is only a warning.
var (
	shippedUnits = words(`NetworkManager NetworkManager-dispatcher NetworkManager-wait-online afterburn afterburn-checkin afterburn-firstboot-checkin
		afterburn-sshkeys auditd auth-rpcgss-module blk-availability bootc-fetch-apply-updates bootloader-update bootupd chrony-wait chronyd
		chronyd-restricted clevis-luks-askpass console-getty crio crio-wipe ctrl-alt-del dbus dbus-broker debug-shell dm-event dnsmasq emergency
		fstrim fwupd fwupd-refresh getty gssproxy irqbalance iptables ip6tables iscsi iscsi-init iscsi-onboot iscsi-shutdown iscsi-starter iscsid iscsiuio
		kdump kubelet logrotate lvm2-lvmpolld lvm2-monitor mdmonitor microcode multipathd network-online nfs-client nfs-idmapd nfs-mountd nfs-server
		nfs-utils nfsdcld nftables nis-domainname nm-cloud-setup nmstate nvme-fc nvmefc-boot-connections nvmf-autoconnect openvswitch ostree-remount
		ostree-finalize-staged ovs-vswitchd ovsdb-server podman podman-auto-update podman-kube podman-restart polkit qemu-guest-agent raid-check rdma
		rdma-ndd remote-cryptsetup remote-fs rescue rpc-gssd rpc-statd rpc-statd-notify rpcbind rpm-ostree-countme rpm-ostreed rpm-ostreed-automatic
		selinux-autorelabel-mark serial-getty sshd sshd-keygen sssd stalld teamd tmp unbound-anchor vgauthd vmtoolsd zincati`)
	shippedPrefixes = regexp.MustCompile(`^(systemd-|coreos-|rhcos-|ignition-|console-login-helper-messages-|sssd-|dev-|sys-|proc-)`)
	extensionUnits  = map[string]string{
		"usbguard": "usbguard usbguard-dbus", "ipsec": "ipsec openvswitch-ipsec", "sysstat": "sysstat sysstat-collect sysstat-summary",
		"two-node-ha": "pacemaker corosync pcsd", "sandboxed-containers": "kata-osbuilder-generate",
	}
	shippedUsers = words(`root core adm bin chrony clevis containers daemon dbus dnsmasq etcd ftp games halt lp mail nfsnobody nobody openvswitch operator
		polkitd rpc rpcuser shutdown sshd sssd sync systemd-coredump systemd-network systemd-resolve tcpdump tss unbound`)
	shippedGroups = shippedUsers.Union(words(`audio cdrom dialout disk floppy hugetlbfs input kmem kvm lock man mem render ssh_keys sudo sys
		systemd-journal tape tty users utempter utmp video wheel`))
)

func words(text string) sets.Set[string] { return sets.New(strings.Fields(text)...) }

// Assumptions finds what a source takes for granted on a node, where neither RHCOS nor a pool's config provides it.
type Assumptions struct {
	// defined holds the units that the next config or its extensions provide. had holds what the old config assumes, with which nodes run.
	defined, had sets.Set[string]
}

// NewAssumptions takes a pool's rendered configs.
func NewAssumptions(old, next *mco.Config) Assumptions {
	a := Assumptions{sets.New[string](), sets.New[string]()}
	for _, unit := range ParsedOrEmpty(next).Units() {
		if unit.Contents != "" || (unit.Mask != nil && *unit.Mask) {
			a.defined.Insert(unit.Name)
		}
	}
	for _, file := range ParsedOrEmpty(next).Files() {
		if strings.Contains(file.Path, "/systemd/system/") {
			a.defined.Insert(path.Base(file.Path))
		}
	}
	for _, extension := range next.Spec.Extensions {
		// One that comes with this change is installed only after the units have been enabled.
		if slices.Contains(old.Spec.Extensions, extension) {
			a.defined.Insert(strings.Fields(extensionUnits[extension])...)
		}
	}
	for _, unit := range ParsedOrEmpty(old).Units() {
		if unit.Enabled != nil && unit.Contents == "" {
			a.had.Insert(unit.Name)
		}
	}
	for _, file := range ParsedOrEmpty(old).Files() {
		a.had.Insert("user "+file.User, "group "+file.Group)
	}
	return a
}

var unitInstance = regexp.MustCompile(`@.*\.`)

func (a Assumptions) hasUnit(unit ignition.Unit) bool {
	stem, _, _ := strings.Cut(strings.TrimSuffix(unit.Name, path.Ext(unit.Name)), "@")
	return a.had.Has(unit.Name) || a.defined.HasAny(unit.Name, stem, unitInstance.ReplaceAllString(unit.Name, "@.")) ||
		shippedUnits.Has(stem) || shippedPrefixes.MatchString(stem)
}

// Of lists those of one source.
func (a Assumptions) Of(source *mco.Config) (remarks []Remark) {
	parsed := ParsedOrEmpty(source)
	for i, unit := range parsed.Units() {
		if unit.Enabled != nil && !a.hasUnit(unit) {
			remarks = append(remarks, Remark{"absent-unit", fmt.Sprintf("spec.config.systemd.units[%d]", i), unit.Name + " has no contents, and RHCOS is " +
				"not known to ship it; unless it exists on the nodes, each one drains and is then Degraded, or on newer releases skips the unit"})
		}
	}
	for _, file := range parsed.Files() {
		for _, owner := range []struct {
			kind, name string
			shipped    sets.Set[string]
		}{{"user", file.User, shippedUsers}, {"group", file.Group, shippedGroups}} {
			if _, err := strconv.Atoi(owner.name); err != nil && owner.name != "" && !owner.shipped.Has(owner.name) && !a.had.Has(owner.kind+" "+owner.name) {
				remarks = append(remarks, Remark{"absent-owner", "spec.config.storage.files[" + file.Path + "]." + owner.kind,
					fmt.Sprintf("RHCOS is not known to have the %s %s; without it each node drains and is then Degraded, so give a numeric id", owner.kind,
						owner.name)})
			}
		}
	}
	return remarks
}
