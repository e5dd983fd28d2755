package ondisk

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Repair is the request that undoes each difference between entries and a disk.
// It leaves alone the paths that the daemon skips.
func Repair(entries []Entry, disk Disk) Request {
	request := Request{Units: map[string]bool{}}
	for _, entry := range entries {
		differences := Compare([]Entry{entry}, disk)
		if len(differences) == 0 || entry.Skipped {
			continue
		}
		switch {
		case entry.EnablementOnly:
			request.Remove = append(request.Remove, disk.strayMasks(entry)...)
		case differences[0].Kind == Enablement || differences[0].Kind == Preset:
		case entry.Masked:
			request.Write = append(request.Write, Write{Path: entry.Path, Link: "/dev/null"})
		case entry.Optional:
			request.Remove = append(request.Remove, entry.Path)
		default:
			request.Write = append(request.Write, entry.Write())
		}
		if disk.governs(entry) {
			request.Units[entry.Unit] = *entry.Enabled
		} else if enable, departs := disk.departsFromPreset(entry); departs {
			request.Units[entry.Unit] = enable
		} else if state := disk.Units[entry.Unit]; disk.followsPreset(entry) && state != "enabled" && state != "disabled" && disk.mayPreset(entry.Unit) {
			// Its state will show only once its file is back, or its mask gone.
			request.Preset = append(request.Preset, entry.Unit)
		}
		request.Reload = request.Reload || strings.HasPrefix(entry.Path, UnitDir+"/")
	}
	return request
}

// Write puts the config's file in place.
func (e Entry) Write() Write {
	return Write{Path: e.Path, Mode: e.Mode, Contents: e.Contents, User: e.User, Group: e.Group}
}

// Rewrite is the request that takes a disk from the old config to the target, in the daemon's place.
func Rewrite(old, target []Entry, disk Disk) Request {
	request := Repair(target, disk)
	request.Reload = true
	for i := range request.Write {
		request.Write[i].Claim = !owns(old, request.Write[i].Path)
	}
	for _, entry := range target {
		// Normally the daemon would bring it back, and no kubelet starts without its CA.
		if entry.Skipped && !disk.Has(entry.Path) {
			request.Write = append(request.Write, entry.Write())
		}
	}
	for _, entry := range old {
		dropped := !slices.ContainsFunc(target, func(e Entry) bool { return e.Unit == entry.Unit })
		if entry.EnablementOnly && dropped && !slices.Contains(VitalUnits, entry.Unit) && !disk.PacemakerStarts(entry.Unit) {
			request.Preset = append(request.Preset, entry.Unit)
		}
		if entry.EnablementOnly || entry.Skipped || owns(target, entry.Path) || !disk.Has(entry.Path) {
			continue
		}
		request.Withdraw = append(request.Withdraw, entry.Path)
		// A unit that the OS has too keeps its enablement, since it may be a vital one.
		if dropped && entry.enables() && !entry.Masked && !slices.Contains(VitalUnits, entry.Unit) {
			request.Units[entry.Unit] = false
		}
	}
	return request
}

func owns(entries []Entry, path string) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return e.Path == path && !e.EnablementOnly })
}

// Has reports whether a path that was looked at exists.
func (d Disk) Has(path string) bool {
	_, found := d.Files[path]
	return found
}

// Paths lists the files that a request writes or takes away.
func (r Request) Paths() []string {
	paths := slices.Concat(r.Remove, r.Withdraw, r.Retire)
	for _, write := range r.Write {
		paths = append(paths, write.Path)
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

// Changes reports whether a path is one of the Paths.
func (r Request) Changes(path string) bool { return slices.Contains(r.Paths(), path) }

// Describe lists what a request does to files and units, for a plan.
func (r Request) Describe() (lines []string) {
	for _, write := range r.Write {
		if write.Link != "" {
			lines = append(lines, "link "+write.Path+" to "+write.Link)
		} else {
			lines = append(lines, "write "+write.Path)
		}
	}
	for _, path := range slices.Concat(r.Remove, r.Withdraw, r.Retire) {
		lines = append(lines, "remove "+path)
	}
	for _, unit := range slices.Sorted(maps.Keys(r.Units)) {
		lines = append(lines, enablementVerb(r.Units[unit])+" "+unit)
	}
	for _, unit := range r.Preset {
		lines = append(lines, "preset "+unit)
	}
	return lines
}

func enablementVerb(enable bool) string {
	if enable {
		return "enable"
	}
	return "disable"
}

// After is the disk as a request will leave it.
func (d Disk) After(request Request) Disk {
	after := Disk{Files: map[string]FileState{}, Units: map[string]string{}, Presets: d.Presets, Pacemaker: d.Pacemaker}
	maps.Copy(after.Files, d.Files)
	maps.Copy(after.Units, d.Units)
	for _, name := range request.Paths() {
		delete(after.Files, name)
		if d.Files[name].masks() {
			// What was behind the mask is not known.
			maps.DeleteFunc(after.Units, func(unit, _ string) bool { return defines(name, unit) })
		}
	}
	for _, write := range request.Write {
		after.Files[write.Path] = FileState{Mode: write.Mode, Checksum: Checksum(write.Contents), Resolved: write.Path}
		if write.Link != "" {
			after.Files[write.Path] = FileState{Mode: fs.ModeSymlink | fs.ModePerm, Resolved: write.Link}
		}
	}
	for unit, enabled := range request.Units {
		after.Units[unit] = enablementVerb(enabled) + "d"
	}
	return after
}

// InTheWay fails if something that is neither a file nor a link stands at one of the paths.
func (d Disk) InTheWay(paths []string) error {
	for _, name := range paths {
		if mode := d.Files[name].Mode; mode.IsDir() {
			return fmt.Errorf("%s is a folder where the config has a file; move it away first", name)
		} else if mode&fs.ModeIrregular != 0 {
			return fmt.Errorf("%s is neither a file nor a link; move it away first", name)
		}
	}
	return nil
}

// EditedCredentials lists the CA bundles, keys and pull secrets among paths that
// hold what none of the configs has. The disk may have the only copy that works.
func EditedCredentials(paths []string, disk Disk, configs ...[]Entry) []string {
	entries := slices.Concat(configs...)
	return filter(paths, func(name string) bool {
		credential := credentialPath.MatchString(name) || name == PullSecretPath
		for _, entry := range entries {
			if entry.Path != name {
				continue
			} else if disk.Files[name].Checksum == Checksum(entry.Contents) {
				return false
			}
			credential = credential || credentialText.Match(entry.Contents)
		}
		return credential && disk.Has(name)
	})
}

var (
	credentialPath = regexp.MustCompile(`^/etc/pki/|/certs\.d/|pull-secret|kubeconfig$|/auth\.json$|\.(crt|cert|pem|key)$`)
	credentialText = regexp.MustCompile(`(?m)^-----BEGIN (CERTIFICATE|[A-Z ]*PRIVATE KEY)|"auths"\s*:`)
)

// CredentialsWarning says why EditedCredentials need a confirmation of their own.
func CredentialsWarning(paths []string) string {
	return "The disk may hold the only working copy of " + strings.Join(paths, ", ") + ", and this replaces it."
}
