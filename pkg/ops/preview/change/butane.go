package change

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	butane "github.com/coreos/ignition/v2/butane/config"
	"github.com/coreos/ignition/v2/butane/config/common"

	"github.com/oc-mco/oc-mco/internal/cluster"
	"github.com/oc-mco/oc-mco/internal/cluster/manifest"
	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
	"github.com/oc-mco/oc-mco/pkg/ops/preview/effects"
)

// translate makes a MachineConfig of a Butane config.
func (r *reader) translate(source manifest.Object) error {
	var tree map[string]any
	_ = json.Unmarshal(source.JSON, &tree)
	locals := localPaths(tree)
	if tree["variant"] != "openshift" {
		r.skip(source, "only variant: openshift gives a MachineConfig; use that, with metadata.name and the role label")
		return nil
	} else if len(locals) > 0 && r.filesDir == "" && !r.isBase {
		r.skip(source, "it embeds local files; name their folder with --files-dir")
		r.unknown[len(r.unknown)-1].lacksFiles = true
		return nil
	}
	made, err := r.runButane(source, locals)
	if err != nil && r.isBase {
		// Its name is enough to tell that it was removed.
		made, err = source, nil
		made.GroupKind, made.JSON = cluster.Configs.GroupKind(), nil
	}
	if err == nil {
		err = errors.Join(r.count(made), r.keep(made, wrapping{}))
	}
	if err != nil {
		return err
	}
	object := r.Objects[len(r.Objects)-1]
	object.fromButane, object.Where = true, func(field string) string { return source.Where(butaneField(field)) }
	return nil
}

func (r *reader) runButane(source manifest.Object, locals []string) (manifest.Object, error) {
	if err := r.checkLocals(source, locals); err != nil {
		return source, err
	}
	text, found, err := butane.TranslateBytes(source.Text, common.TranslateBytesOptions{TranslateOptions: common.TranslateOptions{FilesDir: r.filesDir}})
	var problems []string
	for _, entry := range found.Entries {
		field := ignition.FieldOf(entry)
		if message := strings.TrimSuffix(source.Where(field)+": "+field, ": ") + ": " + withoutValues(entry.Message); entry.Kind.IsFatal() {
			problems = append(problems, message)
		} else if strings.Contains(strings.ToLower(entry.Message), "unused key") {
			r.Warnings.Addf("unknown-field", "%s; Butane ignores it, so check its spelling and place", message)
		} else {
			r.Warnings.Addf("butane", "%s", message)
		}
	}
	if len(problems) > 0 {
		return source, fmt.Errorf("%s\nButane refuses this config; mend it", strings.Join(problems, "\n"))
	} else if err != nil {
		return source, fmt.Errorf("%s: Butane refuses this config: %s", source.Where(""), withoutValues(err.Error()))
	}
	made, err := manifest.Loader{Stdin: bytes.NewReader(text), Applies: true}.Load([]string{manifest.Stdin})
	if err != nil || len(made.Objects) != 1 || made.Objects[0].Kind != mco.KindConfig {
		return source, errors.Join(fmt.Errorf("%s: Butane has made no MachineConfig of it", source.Where("")), err)
	}
	return made.Objects[0].MadeFrom(source), nil
}

var quotedValue = regexp.MustCompile(" `[^`]*`")

// withoutValues drops what the parser quotes, which may be a secret.
func withoutValues(message string) string { return quotedValue.ReplaceAllString(message, "") }

// trustButaneOutputs passes over a config whose local files are not known, if its output is among the files.
func (r *reader) trustButaneOutputs() {
	r.unknown = slices.DeleteFunc(r.unknown, func(u unknown) bool {
		built := u.lacksFiles && slices.ContainsFunc(r.Objects, func(o *Object) bool { return o.ref() == u.Name })
		if built {
			r.Warnings.Addf("butane", "%s: it embeds local files, so its output is previewed unchecked; name their folder with --files-dir", u.File)
		}
		return built
	})
}

var butaneNames = strings.NewReplacer("spec.config.", "", "spec.kernelArguments", "openshift.kernel_arguments", "spec.kernelType", "openshift.kernel_type",
	"spec.", "openshift.")

// butaneField gives the place in a Butane config of a field of its MachineConfig.
func butaneField(field string) string { return butaneNames.Replace(field) }

// localPaths finds the values of local, contents_local and their like, at any depth.
func localPaths(tree any) (paths []string) {
	switch value := tree.(type) {
	case []any:
		for _, item := range value {
			paths = append(paths, localPaths(item)...)
		}
	case map[string]any:
		for key, child := range value {
			if key != "local" && !strings.HasSuffix(key, "_local") {
				paths = append(paths, localPaths(child)...)
			} else if list, isList := child.([]any); isList {
				for _, item := range list {
					paths = append(paths, fmt.Sprint(item))
				}
			} else if child != nil {
				paths = append(paths, fmt.Sprint(child))
			}
		}
	}
	return paths
}

// checkLocals comes before Butane, which reads files of any size, and follows a link to wherever it leads.
// A pull request could otherwise have the secrets of the machine that previews it printed in a diff.
func (r *reader) checkLocals(source manifest.Object, locals []string) error {
	for _, local := range locals {
		root := realPath(filepath.Join(r.filesDir, local))
		if exists(root) && !isBelow(root, realPath(r.filesDir)) {
			return fmt.Errorf("%s: the local file %q leads out of %s; put the file itself there", source.Where(""), local, r.filesDir)
		}
		// Butane names a file that is missing.
		_ = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil
			} else if info, err := entry.Info(); err == nil {
				r.used[file], r.embedded = true, r.embedded+info.Size()
			}
			return nil
		})
		if r.embedded > effects.MaxDecodedSize {
			return fmt.Errorf("%s: with %q, the local files are over the limit of %d MiB together", source.Where(""), local, effects.MaxDecodedSize>>20)
		}
	}
	return nil
}
