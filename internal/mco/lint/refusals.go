package lint

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Refusal is something that the operator passes on unchecked, and on which the kubelet or CRI-O exits.
type Refusal struct{ Program, Setting, Why string }

func (r Refusal) String() string {
	return r.Program + " does not start with " + r.Setting + ", which " + r.Why
}

// Failure says what would come of it.
func (r Refusal) Failure() Warning {
	return Warning{"vital-setting", r.String() + ", so no node would come back from a reboot"}
}

// NewRefusals leaves out those of the old config, since nodes run with it. Either may be nil.
func NewRefusals(old, next *mco.Config) []Refusal {
	found, _ := refusalsOf(ParsedOrEmpty(next))
	if len(found) == 0 {
		return nil
	}
	had, _ := refusalsOf(ParsedOrEmpty(old))
	return slices.DeleteFunc(found, sets.New(had...).Has)
}

// readBudget bounds the bytes that are parsed for one config. A node's real files come to a few thousand.
const readBudget = 2 << 20

// refusalsOf also gives the files that were too much to read.
func refusalsOf(config *ignition.Config) (found []Refusal, unread []string) {
	readsDropIns := slices.ContainsFunc(config.Units(), func(u ignition.Unit) bool {
		return u.Name == "kubelet.service" && strings.Contains(u.Contents, "--config-dir="+kubeletDropIns)
	})
	forKubelet, left := map[string][]byte{}, readBudget
	for _, file := range config.Files() {
		isKubelets := file.Path == KubeletPath || file.Path == SizingPath || readsDropIns && isDropIn(file.Path, kubeletDropIns)
		if !isKubelets && !readByCRIO(file.Path) {
			continue
		}
		// A file that does not decode is a failure of its own.
		contents, _ := file.Contents()
		if len(contents) > left || isKubelets && len(contents) > largestKubeletFile {
			unread = append(unread, file.Path)
			continue
		}
		left -= len(contents)
		var syntax toml.ParseError
		if isKubelets {
			forKubelet[file.Path] = contents
		} else if err := mco.ReadTOML(contents, &struct{}{}); errors.As(err, &syntax) {
			// The parser's own message may quote a secret.
			found = append(found, Refusal{"CRI-O", file.Path, fmt.Sprintf("is not TOML at line %d", syntax.Position.Line)})
		} else if err != nil {
			unread = append(unread, file.Path)
		}
	}
	return append(found, KubeletRefusals(forKubelet)...), unread
}

func isDropIn(file, folder string) bool { return Within(file, folder) && path.Ext(file) == ".conf" }

// readByCRIO holds for every file in CRI-O's own folder, whatever its name.
func readByCRIO(file string) bool {
	const registries = "/etc/containers/registries.conf"
	return file == "/etc/crio/crio.conf" || Within(file, "/etc/crio/crio.conf.d") || file == registries ||
		path.Dir(file) == registries+".d" && path.Ext(file) == ".conf"
}
