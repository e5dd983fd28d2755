package ondisk

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Update is the part of the daemon's work that deals with units. The daemon disables each
// enabled unit that it rewrites, and then enables all units in one call of systemctl.
// If one unit makes that call fail, the kubelet stays disabled with the rest.
type Update struct {
	Old, Target []Entry
	// Release is the daemon's.
	Release string
	Disk    Disk
	// OnConfig is what currentconfig named when Disk was read.
	OnConfig string
}

// Prepare is the request that comes before the update. It removes the masks on which the update would
// fail, enables what both configs enable, and leaves the guard. It changes no file that the daemon
// validates, except for a mask of the old config that the daemon would never take away.
func (u Update) Prepare() Request {
	request := Request{OnConfig: u.OnConfig, Units: map[string]bool{}}
	var guarded []string
	for _, entry := range UnitsOf(u.Target) {
		masks := u.Disk.strayMasks(entry)
		request.Remove = append(request.Remove, masks...)
		if !entry.enables() || !u.Disk.governs(entry) {
			continue
		}
		state := u.Disk.Units[entry.Unit]
		// The update may never happen, so a unit that only the target enables is left to it.
		needed := len(u.Old) == 0 || entry.Unit == KubeletUnit ||
			slices.ContainsFunc(u.Old, func(e Entry) bool { return e.Unit == entry.Unit && e.enables() && !e.Masked })
		// A unit's wrong file may be one that cannot be enabled, and the daemon is about to replace it.
		inPlace := entry.EnablementOnly || u.Disk.Files[entry.Path].Checksum == Checksum(entry.Contents)
		if needed && inPlace && (state == "disabled" || len(masks) > 0) {
			request.Units[entry.Unit] = true
		}
		if needed || state == "enabled" {
			guarded = append(guarded, entry.Unit)
		}
	}
	request.Write = guard(u.OnConfig, guarded)
	request.Reload = len(request.Remove) > 0
	return request
}

// Problem says why the forced update's call to enable or disable units would fail after Prepare.
func (u Update) Problem() error {
	u.Disk = u.Disk.After(Request{Remove: u.Prepare().Remove})
	return u.problemWith(UnitsOf(u.Target))
}

// UnforcedProblem does the same for an ordinary update, and for the disk as it is.
func (u Update) UnforcedProblem() error {
	units := UnitsOf(u.Target)
	// Only late releases of 4.18 to 4.21 leave unchanged units alone. Of an unknown release the worst is assumed.
	if u.Release != "" && !ReleaseBefore(u.Release, "4.22") {
		units = slices.DeleteFunc(units, u.unchanged)
	}
	return u.problemWith(units)
}

// unchanged reports a unit that both configs have alike, with its drop-ins.
func (u Update) unchanged(unit Entry) bool {
	describe := func(entries []Entry) (parts []string) {
		for _, e := range entries {
			if e.Path == unit.Path || strings.HasPrefix(e.Path, unit.Path+".d/") {
				parts = append(parts, fmt.Sprint(e.Path, Checksum(e.Contents), e.Masked, e.Unmasked, e.Enabled == nil, e.enables()))
			}
		}
		return parts
	}
	return slices.Equal(describe(u.Old), describe(u.Target))
}

func (u Update) problemWith(units []Entry) error {
	units = slices.DeleteFunc(units, func(e Entry) bool { return e.Enabled == nil })
	if len(u.Disk.Units) > 0 && !u.Disk.systemctlAnswered() && len(units) > 0 {
		return errors.New("systemctl does not answer on the node, and the daemon needs it to enable the kubelet; see why on the node's console")
	}
	var problems []string
	for _, entry := range units {
		if problem := u.lookUpProblem(entry); problem != "" {
			problems = append(problems, problem)
		} else if entry.enables() && !entry.Masked {
			install := installOf(entry, u.Target)
			for _, problem := range install.problems(entry.Unit) {
				problems = append(problems, problem+", so correct its MachineConfig")
			}
			for _, file := range u.obstacles(entry, install) {
				problems = append(problems, fmt.Sprintf("%s is in the way of a link to %s, so move it away", file, entry.Unit))
			}
		}
	}
	return problemOf("the daemon would fail to enable or disable its units, which can leave the kubelet disabled: ", problems, "; ")
}

// lookUpProblem says why systemctl would not find a unit that it can work with.
func (u Update) lookUpProblem(entry Entry) string {
	unit, file := entry.Unit, u.Disk.Files[entry.Path]
	state, asked := u.Disk.Units[unit]
	// The daemon writes the files and each unit's contents first.
	written := slices.ContainsFunc(u.Target, func(e Entry) bool {
		return len(e.Contents) > 0 && !e.Masked && strings.HasSuffix(path.Dir(e.Path), "/systemd/system") && defines(e.Path, unit)
	})
	templateMasked := entry.EnablementOnly && slices.ContainsFunc(u.Target, func(e Entry) bool { return e.Masked && e.Unit == templateOf(unit) })
	absent := asked && (state == "" || state == "not-found")
	switch {
	// In 4.12 the daemon has nothing more to do with a unit once it has masked it.
	case (entry.Masked || templateMasked) && entry.enables() && !ReleaseBefore(u.Release, "4.13"):
		return "the config both masks and enables " + unit + ", so set enabled: false where it is masked"
	case entry.Masked, written:
	case absent && u.Disk.Has(entry.Path) && !entry.Unmasked:
		return fmt.Sprintf("systemd cannot read %s, so move it away", entry.Path)
	// From 4.20 the daemon passes over a unit that the OS does not have.
	case absent && ReleaseBefore(u.Release, "4.20"):
		return "the node has no " + unit + ", so give it contents or drop enabled in its MachineConfig"
	case !entry.enables(), entry.Unmasked && u.Disk.Has(entry.Path):
	case strings.HasPrefix(state, "masked"):
		return unit + " is masked, so unmask it or drop enabled in its MachineConfig"
	case state == "generated" || state == "transient":
		return fmt.Sprintf("%s is %s, so drop enabled in its MachineConfig", unit, state)
	case file.Mode.Type() == fs.ModeSymlink && templateOf(path.Base(file.Resolved)) != templateOf(unit):
		return fmt.Sprintf("%s is an alias of %s, so enable that in its MachineConfig", unit, path.Base(file.Resolved))
	}
	return ""
}

// obstacles lists what stands where systemctl has to make a unit's links.
func (u Update) obstacles(entry Entry, install installSection) (paths []string) {
	links := install.links(entry.Unit)
	if entry.EnablementOnly {
		// Its [Install] section is the OS's, so any folder may be meant.
		for _, name := range slices.Sorted(maps.Keys(u.Disk.Files)) {
			if path.Base(name) == entry.Unit && path.Dir(path.Dir(name)) == UnitDir {
				links = append(links, name)
			}
		}
	}
	for _, link := range links {
		for _, name := range []string{path.Dir(link), link} {
			if file, found := u.Disk.Files[name]; found && file.Mode.Type() != fs.ModeSymlink && (name == link || !file.Mode.IsDir()) {
				paths = append(paths, name)
			}
		}
	}
	for _, alias := range install.values["Alias"] {
		name := path.Join(UnitDir, alias)
		if file, found := u.Disk.Files[name]; alias != entry.Unit && ((found && path.Base(file.Resolved) != entry.Unit) || owns(u.Target, name)) {
			paths = append(paths, name)
		}
	}
	return slices.Compact(paths)
}
