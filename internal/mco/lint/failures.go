// Package lint finds what nodes would fail on in a config that the operator accepts.
package lint

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"cmp"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Warning is something that the operator would accept, and that the author probably does not want.
type Warning struct {
	ID      string `json:"id"` // The kind of problem, such as unwritable-path.
	Message string `json:"message"`
}

// Warnings is a list that takes each only once. The zero value is empty.
type Warnings struct {
	list []Warning
	has  map[Warning]bool
}

// Add keeps the order.
func (w *Warnings) Add(more ...Warning) {
	if w.has == nil {
		w.has = map[Warning]bool{}
	}
	for _, warning := range more {
		if !w.has[warning] {
			w.list, w.has[warning] = append(w.list, warning), true
		}
	}
}

// Addf adds one.
func (w *Warnings) Addf(id, format string, args ...any) { w.Add(warningf(id, format, args...)) }

// List is never nil.
func (w *Warnings) List() []Warning { return append([]Warning{}, w.list...) }

func warningf(id, format string, args ...any) Warning {
	return Warning{id, fmt.Sprintf(format, args...)}
}

// Failures says why every node would fail to go from one rendered config to the next, although the operator accepts it.
// What the old config has already does not count, since nodes run with it. Old may be nil.
func Failures(old, next *mco.Config) []Warning {
	before, after := ParsedOrEmpty(old), ParsedOrEmpty(next)
	changed := sets.New(ignition.Compare(before, after).Files...)
	failures := []Warning{}
	forFileFailures(before, after, func(_ string, failure Warning) { failures = append(failures, failure) })
	for _, field := range ignition.FirstBootChanges(before, after) {
		if file, isFile := strings.CutPrefix(field, "storage.files["); isFile && changed.Has(strings.TrimSuffix(file, "].append")) {
			failures = append(failures, Warning{"append", field + ": " + NoAppend})
		}
	}
	for _, blocker := range ondisk.BootBlockers(after, ondisk.Disk{}) {
		if !slices.Contains(ondisk.BootBlockers(before, ondisk.Disk{}), blocker) {
			failures = append(failures, Warning{"vital-unit", "no node would come back from its reboot, because " + blocker})
		}
	}
	for _, refusal := range NewRefusals(old, next) {
		failures = append(failures, refusal.Failure())
	}
	added := &mco.Config{}
	for _, name := range next.Spec.Extensions {
		if old == nil || !slices.Contains(old.Spec.Extensions, name) {
			added.Spec.Extensions = append(added.Spec.Extensions, name)
		}
	}
	for _, problem := range mco.UnknownExtensions(added, next.Release()) {
		failures = append(failures, UnknownExtension(problem))
	}
	return failures
}

// UnwritableFiles gives those of Failures that stop the daemon while it writes files, by the path of the file.
func UnwritableFiles(old, next *mco.Config) map[string]string {
	problems := map[string]string{}
	forFileFailures(ParsedOrEmpty(old), ParsedOrEmpty(next), func(file string, failure Warning) {
		// A volatile path fails only after the reboot.
		if failure.ID != volatilePath {
			problems[file] = failure.Message
		}
	})
	return problems
}

func forFileFailures(before, after *ignition.Config, found func(file string, failure Warning)) {
	changed, paths := sets.New(ignition.Compare(before, after).Files...), sets.New[string]()
	for _, file := range after.Files() {
		paths.Insert(file.Path)
	}
	for _, file := range after.Files() {
		if changed.Has(file.Path) {
			for _, problem := range fileProblems(file) {
				found(file.Path, problem)
			}
		}
		for folder := path.Dir(file.Path); len(folder) > 1; folder = path.Dir(folder) {
			if paths.Has(folder) && changed.HasAny(folder, file.Path) {
				found(file.Path, FileAsFolder(folder, file.Path))
			}
		}
	}
}

const volatilePath = "volatile-path"

// NoAppend says why a file may not use append.
const NoAppend = "the daemon fails on a file with append, even after a first boot; write the whole file, or a drop-in"

// KernelFailures finds a kernel that the nodes' architecture lacks. Old may be nil.
func KernelFailures(old, next *mco.Config, nodes []mco.Node) []Warning {
	const kernel, architecture = "64k-pages", "arm64"
	lacksIt := func(n mco.Node) bool { return cmp.Or(n.Status.NodeInfo.Architecture, architecture) != architecture }
	others := mco.ListNames(mco.NodeNames(mco.Filter(nodes, lacksIt)))
	if next.Spec.KernelType != kernel || old != nil && old.Spec.KernelType == kernel || others == "" {
		return nil
	}
	return []Warning{warningf("kernel-architecture", "kernelType %s exists only for %s, so it would fail on %s", kernel, architecture, others)}
}

// ParsedOrEmpty leaves a config that does not parse to the rules of rendering.
func ParsedOrEmpty(config *mco.Config) *ignition.Config {
	if config != nil {
		if parsed, err := config.Ignition(); err == nil {
			return parsed
		}
	}
	return &ignition.Config{}
}

// FileAsFolder is the failure of a file that has another file below it.
func FileAsFolder(file, below string) Warning {
	return warningf("unwritable-path", "%s is a file, and also the folder of %s, so every node would fail to write it", file, below)
}

// UnknownExtension is the failure of an extension that the release lacks.
func UnknownExtension(problem ignition.Problem) Warning {
	return Warning{"unknown-extension", problem.Message + ", so every node would fail to install it"}
}

// fileProblems says why no node could write a file, or keep it.
func fileProblems(file ignition.File) (problems []Warning) {
	if id, problem := pathProblem(file.Path); problem != "" {
		problems = append(problems, Warning{id, problem})
	}
	if _, err := file.Contents(); errors.Is(err, ignition.ErrRemoteSource) {
		problems = append(problems, warningf("remote-source",
			"the daemon does not fetch %s, so every running node would fail on %s; put the contents in a data URL", file.RemoteSource(), file.Path))
	} else if err != nil {
		problems = append(problems, warningf("undecodable-file", "every node would fail on %s: %v", file.Path, errors.Unwrap(err)))
	}
	return problems
}

// Within reports whether a path is the folder or lies below it.
func Within(file, folder string) bool { return file == folder || strings.HasPrefix(file, folder+"/") }

// folders are those that get mistaken for files.
var folders = []string{
	"/etc", "/var", "/opt", "/root", "/home", "/home/core", "/var/home/core", "/usr/local/bin",
	"/etc/kubernetes", "/etc/containers", "/etc/sysctl.d", "/etc/modprobe.d", "/etc/systemd/system",
}

func pathProblem(file string) (id, problem string) {
	file = path.Clean(file)
	in := func(folders ...string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return Within(file, folder) })
	}
	switch {
	case slices.Contains(folders, file):
		return "unwritable-path", file + " is a folder on RHCOS, so every node would fail to write it as a file"
	case in("/run", "/tmp", "/var/run", "/dev", "/proc", "/sys"):
		return volatilePath, file + " does not outlast a reboot, after which the node is Degraded for lack of it; use /etc or /var"
	case in("/etc", "/var", "/usr/local", "/home", "/opt", "/root", "/srv", "/mnt"):
		return "", ""
	}
	return "read-only-path", file + " is read-only on RHCOS, so every node would fail to write it; use /etc, /var or /usr/local"
}
