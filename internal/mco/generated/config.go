package generated

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/BurntSushi/toml"
	"github.com/vincent-petithory/dataurl"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/internal/mco/lint"
	"github.com/oc-mco/oc-mco/internal/mco/ondisk"
)

type file struct {
	path     string
	contents []byte
}

func sameFiles(a, b []file) bool {
	return slices.EqualFunc(a, b, func(x, y file) bool { return x.path == y.path && bytes.Equal(x.contents, y.contents) })
}

// filesOf takes nil too.
func filesOf(config *mco.Config) (files []file) {
	for _, entry := range lint.ParsedOrEmpty(config).Files() {
		contents, _ := entry.Contents()
		files = append(files, file{entry.Path, contents})
	}
	return files
}

// fileIn is nil if the config lacks the file, or is nil itself.
func fileIn(config *mco.Config, path string) []byte {
	for _, entry := range lint.ParsedOrEmpty(config).Files() {
		if entry.Path == path {
			contents, _ := entry.Contents()
			return contents
		}
	}
	return nil
}

// templateRole is the role whose templates a pool gets.
func templateRole(pool string) string {
	if pool == mco.MasterPool || pool == mco.ArbiterPool {
		return pool
	}
	return mco.WorkerPool
}

// template reads a file of the config that the pattern names, such as 00-%s.
func (p *predictor) template(pattern, pool, path string) ([]byte, error) {
	name := fmt.Sprintf(pattern, templateRole(pool))
	if contents := fileIn(p.Configs[name], path); len(contents) > 0 {
		return contents, nil
	}
	return nil, fmt.Errorf("the operator starts from %s of machineconfig/%s, which was not found", path, name)
}

// newConfig spells a config as the controllers do, since the rendered name covers the spelling.
func (p *predictor) newConfig(name, role string, files []file) *mco.Config {
	type object = map[string]any
	ignition := object{"ignition": object{"version": mco.RenderRulesOf(p.Release).Spec}}
	var entries []object
	for _, f := range files {
		contents := object{"source": dataurl.New(f.contents, "text/plain", "charset", "utf-8").String(), "compression": ""}
		entries = append(entries, object{"path": f.path, "mode": 0o644, "overwrite": true, "contents": contents})
	}
	if len(entries) > 0 {
		ignition["storage"] = object{"files": entries}
	}
	// Nothing here can fail to encode or decode.
	spec, _ := json.Marshal(object{"config": ignition})
	header := metav1.ObjectMeta{Name: name, Labels: map[string]string{ondisk.RoleKey: role}, Annotations: map[string]string{ondisk.GeneratedByKey: "predicted"}}
	if present := p.Configs[name]; present != nil {
		header.Labels = present.Labels
	}
	config, _ := mco.As[mco.Config](mco.Object{ObjectMeta: header, Spec: spec})
	return config
}

func toTOML(value any) []byte {
	// The callers' types all encode.
	text, _ := toml.Marshal(value)
	return text
}
