package drift

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/oc-mco/oc-mco/internal/advice"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/diff"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/internal/mco/redact"
	"github.com/oc-mco/oc-mco/internal/node"
	"github.com/oc-mco/oc-mco/internal/node/sshkeys"
)

// rpmOstreePath is absent from a RHEL worker, which boots no image.
const rpmOstreePath = "/usr/bin/rpm-ostree"

func (x *exam) note(path string, kind Kind, degrades bool, format string, args ...any) *Difference {
	x.Differences = append(x.Differences, Difference{Path: path, Kind: kind, Degrades: degrades, Detail: fmt.Sprintf(format, args...)})
	return &x.Differences[len(x.Differences)-1]
}

// compare looks at the config's files and units.
func (x *exam) compare(showSecrets bool, client advice.Client) error {
	if x.config == nil {
		return fmt.Errorf("neither the cluster nor the node has %q, so there is nothing to compare with; see %s",
			x.node.Current(), client.MCO("doctor node/{name}", x.Name))
	}
	x.Config = x.config.Name
	if rescue, err := ondisk.RescueIn(x.reading.Contents, x.Config); err != nil {
		return err
	} else if rescue != nil {
		x.rescued = fmt.Errorf("the node was rescued from %s, and has the files of %s on purpose; %s finishes that",
			rescue.From, rescue.To, client.MCO("reset node/{name}", x.Name))
		x.Notes = append(x.Notes, x.rescued.Error())
	}
	for _, entry := range x.entries {
		for _, found := range ondisk.Compare([]ondisk.Entry{entry}, x.reading.Disk) {
			if difference := x.describe(entry, found, showSecrets); entry.Skipped {
				x.Skipped = append(x.Skipped, difference)
			} else {
				x.Differences = append(x.Differences, difference)
			}
		}
		if x.ownerDiffers(entry) {
			owner := x.reading.Owners[entry.Path]
			x.note(entry.Path, Owner, false, "it belongs to %s:%s where the config has %s:%s",
				owner.UID, owner.GID, cmp.Or(entry.User, "root"), cmp.Or(entry.Group, "root"))
		}
		if x.reading.UnitUnread(entry) {
			x.unitsUnread = append(x.unitsUnread, entry)
		}
	}
	return nil
}

// compareSystem looks at all that is no file or unit of the config.
func (x *exam) compareSystem(showSecrets bool) error {
	if err := x.compareLogins(); err != nil {
		return err
	}
	x.compareOS(showSecrets)
	if x.reading.Has(ondisk.ForceFilePath) {
		x.note(ondisk.ForceFilePath, ForceFile, false, "the daemon will drain and reboot the node at its next start or update")
	}
	if x.reading.Has(ondisk.GuardPath) {
		x.Notes = append(x.Notes, "a reset has left "+ondisk.GuardUnit+
			", which at the next boot enables the units that a failed update has disabled, and removes itself")
	}
	if x.reading.Has(ondisk.JournalPath) {
		x.note(ondisk.JournalPath, UnfinishedWrite, false, "a write of oc mco was interrupted; the next one finishes it or rolls it back")
	}
	return nil
}

func (x *exam) ownerDiffers(entry ondisk.Entry) bool {
	written := !entry.Skipped && !entry.Masked && !entry.Optional && !entry.EnablementOnly
	return written && x.reading.Files[entry.Path].Checksum != "" && !x.reading.Owners[entry.Path].Is(entry.User, entry.Group)
}

func (x *exam) describe(entry ondisk.Entry, found ondisk.Difference, showSecrets bool) Difference {
	d := Difference{Path: entry.Path, Kind: found.Kind, Degrades: found.Degrades}
	switch file := x.reading.Files[entry.Path]; {
	case found.Kind == Missing:
		d.Detail = "the config has " + mco.Count(len(entry.Contents), "byte")
	case found.Kind == Mask || found.Kind == Enablement || found.Kind == Preset:
		d.Detail = ondisk.DescribeUnit(entry, found, x.reading.Disk)
	case found.Kind == Mode && file.Resolved == "/dev/null" && entry.Unit != "":
		d.Kind, d.Detail = Mask, entry.Unit+" is masked, and the config does not mask it"
	case found.Kind == Mode:
		d.Detail = describeFile(file) + " where the config has a file of mode " + ondisk.Octal(entry.Mode)
	default:
		contents, whole := x.contentsOf(entry.Path)
		// A checksum would let a guess at a secret be tested.
		if showSecrets || !(redact.File{Path: entry.Path, Mode: entry.Mode & file.Mode}).Holds(string(contents)) {
			d.Checksum = file.Checksum
		}
		d.Detail = "it is too large to show, or changed while it was read"
		if whole {
			change := diff.OnDisk(entry.Path, entry.Mode&file.Mode, entry.Contents, contents, showSecrets)
			d.Diff = change.Diff
			d.Detail = cmp.Or(strings.Join(change.Notes, "; "), fmt.Sprintf("+%d -%d", change.Added, change.Removed))
		}
	}
	return d
}

// contentsOf is for a file that differs, of which no more than host.MaxDiffering bytes are sent.
func (x *exam) contentsOf(path string) (contents []byte, whole bool) {
	contents = x.reading.Contents[path]
	return contents, len(contents) <= node.MaxDiffering && ondisk.Checksum(contents) == x.reading.Files[path].Checksum
}

func describeFile(file ondisk.FileState) string {
	switch file.Mode.Type() {
	case 0:
		return "mode " + ondisk.Octal(file.Mode)
	case fs.ModeSymlink:
		return "a link to " + file.Resolved
	case fs.ModeDir:
		return "a folder"
	}
	return "a special file"
}

func (x *exam) compareOS(showSecrets bool) {
	if x.node.RHEL() {
		return
	}
	found, spec := x.reading.Facts.OS, x.config.Spec
	image := cmp.Or(x.node.Annotations[ondisk.CurrentImageKey], spec.OSImageURL)
	if found.Image == "" {
		x.imageUnread = x.reading.Has(rpmOstreePath)
	} else if found.Image != image && image != "" {
		x.note("osImageURL", Image, true, "%s is booted where the config has %s", found.Image, image)
	}
	cmdline := string(x.reading.Contents[ondisk.CmdlinePath])
	// The daemon asks for those of the next boot.
	unstaged := ondisk.MissingKernelArguments(spec.KernelArguments, cmp.Or(found.KernelArguments, cmdline))
	missing := slices.Compact(slices.Sorted(slices.Values(append(ondisk.MissingKernelArguments(spec.KernelArguments, cmdline), unstaged...))))
	if len(missing) > 0 {
		arguments := strings.Join(missing, " ")
		if !showSecrets {
			arguments = redact.Readable.Mask(arguments)
		}
		x.note(ondisk.CmdlinePath, KernelArguments, len(unstaged) > 0, "this boot or the next lacks %s", arguments)
	}
}

const shadowPath = "/etc/shadow"

func holdsLogins(given string) bool {
	return given == shadowPath || sshkeys.IsFile(strings.TrimPrefix(given, "/var"))
}

// compareLogins looks at who can log in as core, which the daemon sets and never validates.
func (x *exam) compareLogins() error {
	logins := x.reading.Facts.Logins
	config, err := x.config.Ignition()
	if err != nil || !logins.UserExists {
		return err
	}
	if x.keyring, x.keyFiles, err = sshkeys.Compare(x.node, x.config, x.reading); err != nil {
		return err
	}
	for _, file := range x.keyFiles {
		x.note(file.Path, SSHKeys, false, "%s", file)
	}
	switch hash := config.PasswordHash(); {
	case hash == "" || strings.ContainsAny(hash[:1], "*!"):
		if logins.PasswordChecksum != "" {
			x.note(shadowPath, Password, false, "core has a password, and the config gives it none; %s on the node locks it",
				advice.Local("sudo usermod -L core"))
		}
	case logins.PasswordChecksum != ondisk.Checksum([]byte(hash)):
		x.note(shadowPath, Password, false, "core's password is not the config's passwordHash; %s on the node sets that",
			advice.Local("sudo usermod -p HASH core"))
	}
	return nil
}

// lockOut says how a request could take away the last way to log in, or is "".
func (x *exam) lockOut(request ondisk.Request) string {
	for _, file := range x.keyFiles {
		if len(file.Extra) == 0 || !request.Changes(file.Path) {
			continue
		}
		if len(x.keyring.Keys) == 0 {
			return "This removes SSH keys, and the config has none, so nobody may be able to log in afterwards."
		} else if !x.node.Ready() {
			return "This removes SSH keys from a node that is NotReady, and one of them may be your only way in."
		}
	}
	return ""
}
