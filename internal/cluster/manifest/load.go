package manifest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrNoObjects says that a path was read and held nothing.
var ErrNoObjects = errors.New("holds no Kubernetes object")

// sniffSize is how much of a file tells a manifest from other data.
const sniffSize = 64 << 10

// Loader reads files, folders and archives. The zero value keeps all it finds.
type Loader struct {
	Stdin io.Reader
	// Opens spares the files of a must-gather that are of no use, unread.
	Opens func(Place) bool
	// Skims has it take only the newest time from a file of a must-gather, which needs no parser.
	Skims func(Place) bool
	// Keeps drops the objects that are of no use. It is called concurrently.
	Keeps func(Object) bool
	// Parses spares a file by its text.
	Parses func([]byte) bool
	// Applies reads the files of a change: no more leniently or strictly than oc apply, within lower limits, and without hidden folders.
	Applies bool
	// Skips spares a file or folder within a folder, by its name on disk.
	Skips func(file string) bool
}

// Load reads all that the paths hold.
func Load(paths []string, stdin io.Reader) (*Manifest, error) {
	return Loader{Stdin: stdin}.Load(paths)
}

// Load reads files, and the manifests at any depth in folders and archives.
func (l Loader) Load(paths []string) (*Manifest, error) {
	all := &Manifest{}
	for _, path := range paths {
		w := &walk{Loader: l}
		if w.parsers.SetLimit(runtime.GOMAXPROCS(0)); l.Applies {
			// Then the memory does not grow with the number of cores.
			w.parsers.SetLimit(1)
		}
		err := w.root(path)
		_ = w.parsers.Wait()
		if err != nil {
			return nil, err
		}
		found := false
		for _, file := range w.files {
			if file.err != nil {
				return nil, file.err
			}
			found = found || file.found
			all.Merge(&file.Manifest)
		}
		if !found {
			return nil, fmt.Errorf("%s %w; give a manifest, a dump of objects in YAML or JSON, or a must-gather", displayName(path), ErrNoObjects)
		}
	}
	return all, nil
}

func displayName(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

// walk reads one path. Files are read in turn and parsed in parallel.
type walk struct {
	Loader
	parsers errgroup.Group
	files   []*parsedFile
	// parsed counts the bytes so far.
	parsed int
	lines  lineFinder
	// logs makes this a walk for logs alone.
	logs *logReader
}

type parsedFile struct {
	Manifest
	found bool
	err   error
}

// entry is a file, on disk or in an archive.
type entry struct {
	// name is for messages, and inside is the slash-separated path below the root.
	name, inside string
	// archives counts those that hold the entry.
	archives  int
	expansion *expansion
}

// named reports whether the user pointed at this very file.
func (e entry) named() bool { return e.inside == "" }

func (w *walk) root(root string) error {
	if root == Stdin {
		if w.Stdin == nil {
			return errors.New("standard input cannot be read here; name a file")
		}
		return w.read(entry{name: displayName(root)}, w.Stdin)
	}
	info, err := os.Stat(root)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", root, errors.Unwrap(err))
	}
	if !info.IsDir() {
		return w.readFile(entry{name: root})
	}
	// The trailing separator makes the walk follow a link to the folder itself.
	return filepath.WalkDir(root+string(filepath.Separator), func(file string, found fs.DirEntry, err error) error {
		skipped := w.Skips != nil && w.Skips(file)
		if err == nil && found.IsDir() && (skipped || (w.Applies && Hidden(found.Name()))) && filepath.Clean(file) != filepath.Clean(root) {
			return filepath.SkipDir
		} else if err != nil || found.IsDir() || skipped {
			return err
		}
		inside, err := filepath.Rel(root, file)
		e := entry{name: file, inside: filepath.ToSlash(inside)}
		if err != nil || !w.wants(e) {
			return err
		}
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
			return err
		}
		return w.readFile(e)
	})
}

// wants judges a file in a folder or archive by its path alone.
func (w *walk) wants(e entry) bool {
	name := strings.ToLower(path.Base(e.inside))
	switch {
	// macOS stores a file's attributes in a twin of this name.
	case strings.HasPrefix(name, "._"):
		return false
	case w.Applies && inHiddenFolder(e.inside):
		return false
	case w.Applies && (hasEnding(name, templateEndings) || hasEnding(name, butaneEndings)):
		return true
	case isArchiveName(name):
		return !inForeignFolder(e.inside)
	case w.logs != nil:
		_, wanted := w.logs.name(e)
		return wanted
	case name != "currentconfig" && !slices.Contains([]string{".yaml", ".yml", ".json", ".bu"}, path.Ext(strings.TrimSuffix(name, ".gz"))):
		return false
	}
	place, known := placeOf(e.inside)
	return !known || w.Opens == nil || w.Opens(place)
}

func (w *walk) readFile(e entry) error {
	file, err := os.Open(e.name)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", e.name, errors.Unwrap(err))
	}
	defer file.Close()
	return w.read(e, file)
}

// read goes by content, since names lie and standard input has none.
func (w *walk) read(e entry, source io.Reader) error {
	reader := bufio.NewReaderSize(source, sniffSize)
	start, err := reader.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return unreadable(e, err)
	}
	if isArchive, err := w.readArchive(e, start, reader, source); isArchive {
		return err
	} else if w.logs != nil {
		return w.logs.read(e, reader)
	}
	// Other data may lie beside manifests, and is no error.
	likely := e.named() || mayHoldObjects(start) || (w.Applies && hasEnding(e.name, butaneEndings))
	limit := int64(MaxSize)
	if w.Applies {
		limit = MaxAppliedSize
	} else if !likely {
		limit = 1 << 20
	}
	data, err := io.ReadAll(io.LimitReader(reader, limit+1))
	switch {
	case err != nil:
		return unreadable(e, err)
	case w.Applies && CheckApplied(e.name, data) != nil:
		if likely || mayHoldObjects(data) {
			return CheckApplied(e.name, data)
		}
		return nil
	case int64(len(data)) > limit && likely:
		return fmt.Errorf("%s is over the limit of %d MiB for a manifest; split it", e.name, MaxSize>>20)
	}
	if err := e.expansion.weigh(data); err != nil || int64(len(data)) > limit || (w.Parses != nil && !w.Parses(data)) {
		return err
	}
	if place, known := placeOf(e.inside); known && w.Skims != nil && w.Skims(place) {
		w.files = append(w.files, &parsedFile{Manifest: Manifest{Newest: newestTime(data)}})
		return nil
	}
	w.parsed += len(data)
	p := parser{applies: w.Applies}
	if w.parsed <= maxKeptTexts {
		p.lines = &w.lines
	}
	file := &parsedFile{}
	w.files = append(w.files, file)
	w.parsers.Go(func() error {
		parse := file.parse
		if w.Applies {
			parse = file.parseApplied
			likely = likely || mayHoldObjects(data)
		}
		if err := parse(e.name, data, p); err != nil && likely {
			file.err = err
		}
		file.err = cmp.Or(file.err, checkBackups(file.Objects))
		file.found = len(file.Objects)+len(file.Nameless)+len(file.Lists) > 0
		if w.Keeps != nil {
			file.Objects = slices.DeleteFunc(file.Objects, func(o Object) bool { return !w.Keeps(o) })
			file.Nameless = slices.DeleteFunc(file.Nameless, func(o Object) bool { return !w.Keeps(o) })
		}
		return nil
	})
	return nil
}

func mayHoldObjects(start []byte) bool {
	start, _ = ToUTF8(start)
	has := func(text string) bool { return bytes.Contains(start, []byte(text)) }
	return has("apiVersion") || has("MachineConfig") || (has("metadata") && has("rendered-"))
}

// Place is what a file holds, going by its path in a must-gather.
type Place struct{ Group, Resource, Namespace string }

// builtInGroups are the API groups whose names have no dot.
var builtInGroups = []string{"core", "apps", "autoscaling", "batch", "policy"}

// placeOf knows these paths, at any depth:
//
//	cluster-scoped-resources/GROUP/RESOURCE[/NAME].yaml
//	namespaces/NAMESPACE/GROUP/RESOURCE[/NAME].yaml
//	namespaces/NAMESPACE/pods/NAME/NAME.yaml
func placeOf(path string) (Place, bool) {
	parts := strings.Split(strings.TrimSuffix(path, ".yaml"), "/")
	for i, part := range parts {
		var place Place
		rest := parts[i+1:]
		if part == "namespaces" && len(rest) > 0 {
			place.Namespace, rest = rest[0], rest[1:]
		} else if part != "cluster-scoped-resources" {
			continue
		}
		switch {
		case len(rest) < 2 || len(rest) > 3:
		case rest[0] == "pods":
			place.Resource = rest[0]
			return place, true
		case strings.Contains(rest[0], ".") || slices.Contains(builtInGroups, rest[0]):
			place.Resource = rest[1]
			if rest[0] != "core" {
				place.Group = rest[0]
			}
			return place, true
		}
	}
	return Place{}, false
}

// inForeignFolder finds the archives that a must-gather brings along. Those of
// Insights hold stripped copies of the same objects.
func inForeignFolder(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(folder string) bool {
		return slices.Contains([]string{"insights-data", "network_logs", "audit_logs", "host_service_logs", "etcd_info"}, folder)
	})
}
