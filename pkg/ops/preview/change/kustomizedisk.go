package change

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
)

// localDisk is what kustomize reads through. It keeps to the limits, and takes out of a kustomization what would need a network or a program.
type localDisk struct {
	filesys.FileSystem
	*reader
	// folder is as the user has named it, and root is its real path.
	folder, root string
	// size and values count what has been read, and refusal is the first limit that was broken. Kustomize would hide that error in others.
	size, values, aliased int
	refusal               error
	// files lists what has been read, in order.
	files []string
}

// ReadFile implements filesys.FileSystem.
func (d *localDisk) ReadFile(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a file", name))
	}
	data, err := readWithinLimits(name, &d.aliased)
	if d.size, d.values = d.size+len(data), d.values+manifest.CountValues(data); d.size > manifest.MaxAppliedSize || d.values > maxBuiltValues {
		err = fmt.Errorf("the files of %s are over the limit of %d MiB or %d lines and values for one kustomization; "+
			"name a smaller one, or build it yourself and give the result with -f", d.folder, manifest.MaxAppliedSize>>20, maxBuiltValues)
	}
	if err != nil {
		d.refusal = cmp.Or(d.refusal, err)
		return nil, err
	}
	d.used[realPath(name)], d.files = true, append(d.files, name)
	if isKustomizationName(name) {
		return d.keepLocal(name, data), nil
	} else if bytes.Contains(data, []byte("builtin")) && remoteInConfig.Match(data) {
		d.leaveOut(name, "it names a URL, which is never fetched")
		return nil, errors.New("it names a URL")
	}
	return data, nil
}

// maxBuiltValues is lower than other limits, since kustomize keeps every object as a tree, and copies those.
const maxBuiltValues = 100_000

var (
	// remote matches all that kustomize takes for a URL or a git repository.
	remote = regexp.MustCompile(`(?i)^(git::|github\.com[/:]|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@)`)
	// remoteInConfig matches a URL where the config of a built-in plugin takes a file.
	remoteInConfig = regexp.MustCompile(`(?i)(\b(paths?|files|envs?|\w+FilePath)["']?\s*:[\s\["']*|-\s+["']?|,\s*["']?)([\w.-]+=)?https?://`)
	fileFields     = []string{"resources", "bases", "components", "crds", "configurations", "patchesStrategicMerge", "patches", "patchesJson6902",
		"replacements", "generators", "transformers", "validators", "configMapGenerator", "secretGenerator", "openapi"}
)

// asNamed spells a real path from the folder that the user has named.
func (d *localDisk) asNamed(file string) string {
	if inside, err := filepath.Rel(d.root, file); err == nil {
		return filepath.Join(d.folder, inside)
	}
	return file
}

func (d *localDisk) leaveOut(file, why string) {
	why += "; build it yourself, as in " + d.client.Kube("kustomize DIR").Into(d.client.MCO("preview -f -")).String()
	d.skip(manifest.Object{GroupKind: schema.GroupKind{Kind: "Kustomization"}, File: d.asNamed(file)}, why)
}

func (d *localDisk) keepLocal(name string, data []byte) []byte {
	var fields map[string]any
	if yaml.Unmarshal(data, &fields) != nil || fields == nil {
		return data
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		// Kustomize takes a field's name in any case.
		is := func(names ...string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) })
		}
		entries, isList := fields[key].([]any)
		switch {
		case is("helmCharts", "helmChartInflationGenerator"):
			d.leaveOut(name, "it has Helm charts, which are not rendered")
			delete(fields, key)
		case !is(fileFields...):
		case !isList && firstRemote(fields[key]) != "":
			d.leaveOut(name, notFetched(firstRemote(fields[key])))
			delete(fields, key)
		case isList:
			fields[key] = slices.DeleteFunc(entries, func(entry any) bool {
				if address := firstRemote(entry); address != "" && !isUnitFile(filepath.Dir(name), address) {
					d.leaveOut(name, notFetched(address))
					return true
				} else if is("generators", "transformers", "validators") && d.isPlugin(filepath.Dir(name), entry) {
					d.leaveOut(name, "it needs a plugin, which is never run")
					return true
				}
				return false
			})
		}
	}
	if filepath.Dir(name) == d.root {
		fields["buildMetadata"] = []string{types.OriginAnnotations}
	}
	// It came from JSON.
	data, _ = json.Marshal(fields)
	return data
}

var userInfo = regexp.MustCompile(`//[^/]*@`)

// notFetched leaves out the parts of an address that may hold a token.
func notFetched(address string) string {
	address, _, _ = strings.Cut(userInfo.ReplaceAllString(address, "//"), "?")
	return "it takes " + address + " from elsewhere, which is never fetched"
}

// isUnitFile is for a name such as getty@tty1.yaml, which looks like the address of a git repository, but has no path on a host.
func isUnitFile(folder, name string) bool {
	return !strings.ContainsAny(name, ":/") && exists(filepath.Join(folder, name))
}

// firstRemote looks at an entry of a kustomization, and at those of its fields that name files.
func firstRemote(entry any) string {
	switch value := entry.(type) {
	case string:
		_, file, named := strings.Cut(value, "=")
		if remote.MatchString(value) || (named && remote.MatchString(file)) {
			return value
		} else if strings.Contains(value, "builtin") && remoteInConfig.MatchString(value) {
			return "a file"
		}
	case []any:
		for _, item := range value {
			if address := firstRemote(item); address != "" {
				return address
			}
		}
	case map[string]any:
		for key, child := range value {
			if slices.Contains([]string{"path", "files", "env", "envs"}, strings.ToLower(key)) && firstRemote(child) != "" {
				return firstRemote(child)
			}
		}
	}
	return ""
}

func (d *localDisk) isPlugin(folder string, entry any) bool {
	text, _ := entry.(string)
	if file := filepath.Join(folder, text); exists(file) {
		data, err := readWithinLimits(file, new(int))
		if text = string(data); err != nil {
			return false
		}
		d.used[realPath(file)] = true
	}
	return strings.Contains(text, "apiVersion") && !strings.Contains(text, konfig.BuiltinPluginApiVersion)
}

func readWithinLimits(name string, aliased *int) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxAppliedSize+1))
	if err != nil {
		return nil, err
	} else if err := manifest.CheckApplied(name, data); err != nil {
		return nil, err
	}
	for document := range bytes.SplitSeq(data, []byte("\n---")) {
		// A file that is no YAML may be meant for a ConfigMap.
		if err := manifest.CheckAliases(document, aliased); errors.Is(err, manifest.ErrAliasBomb) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return data, nil
}
