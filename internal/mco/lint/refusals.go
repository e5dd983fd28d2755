package lint

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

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

// StandsIn reports whether a source of the config that has the refusal has it by itself.
func (r Refusal) StandsIn(source *mco.Config) bool {
	found, _ := refusalsWith(ParsedOrEmpty(source), "--config-dir="+kubeletDropIns)
	return slices.Contains(found, r)
}

// A node's real files come to a few thousand bytes. The YAML parser takes a hundred times the size of a file.
const readBudget, largestKubeletFile = 2 << 20, 256 << 10

// refusalsOf also gives the files that were too much to read.
func refusalsOf(config *ignition.Config) (found []Refusal, unread []string) {
	// Without the unit, only what every release reads counts.
	unit := "--system-reserved="
	if i := slices.IndexFunc(config.Units(), func(u ignition.Unit) bool { return u.Name == "kubelet.service" && u.Contents != "" }); i >= 0 {
		unit = config.Units()[i].Contents
	}
	return refusalsWith(config, unit)
}

// refusalsWith takes the kubelet's unit, whose flags say what it reads.
func refusalsWith(config *ignition.Config, unit string) (found []Refusal, unread []string) {
	kubelet, left := KubeletFiles{ReadsSystemReserved: !strings.Contains(unit, "--system-reserved=")}, readBudget
	// The drop-ins sort after kubelet.conf.
	for _, file := range slices.SortedFunc(slices.Values(config.Files()), func(a, b ignition.File) int { return strings.Compare(a.Path, b.Path) }) {
		isSettings := file.Path == KubeletPath || strings.Contains(unit, "--config-dir="+kubeletDropIns) && isDropIn(file.Path, kubeletDropIns)
		if !isSettings && file.Path != SizingPath && !readByCRIO(file.Path) {
			continue
		}
		contents, err := file.Contents()
		switch {
		case err != nil:
			// That is a failure of its own.
			continue
		case len(contents) > left:
			err = mco.ErrTooIntricate
		case file.Path == SizingPath:
			kubelet.Sizing = contents
		case isSettings:
			err = kubelet.add(contents)
		default:
			err = readForCRIO(contents)
		}
		if errors.Is(err, mco.ErrTooIntricate) {
			unread = append(unread, file.Path)
			continue
		} else if err != nil && isSettings {
			found = append(found, Refusal{"the kubelet", file.Path, err.Error()})
		} else if err != nil {
			found = append(found, Refusal{"CRI-O", file.Path, err.Error()})
		}
		left -= len(contents)
	}
	return append(found, kubelet.Refusals()...), unread
}

// add and readForCRIO give no parser's own message, which may quote a secret.
func (files *KubeletFiles) add(contents []byte) error {
	// An alias may stand for any amount of text.
	if len(contents) > largestKubeletFile || yamlAnchor.Match(contents) {
		return mco.ErrTooIntricate
	}
	var kind metav1.TypeMeta
	settings, err := yaml.YAMLToJSON(contents)
	if err != nil || kjson.Unmarshal(settings, &kind) != nil {
		return errors.New("is not a YAML map")
	}
	files.Settings = append(files.Settings, settings)
	if kind != (metav1.TypeMeta{APIVersion: "kubelet.config.k8s.io/v1beta1", Kind: "KubeletConfiguration"}) {
		return errors.New("lacks apiVersion: kubelet.config.k8s.io/v1beta1 or kind: KubeletConfiguration")
	}
	return nil
}

var yamlAnchor = regexp.MustCompile(`(?s)&[\w-].*\*[\w-]`)

func readForCRIO(contents []byte) error {
	err := mco.ReadTOML(contents, &struct{}{})
	if syntax, isSyntax := errors.AsType[toml.ParseError](err); isSyntax {
		return fmt.Errorf("is not TOML at line %d", syntax.Position.Line)
	} else if err != nil {
		return mco.ErrTooIntricate
	}
	return nil
}

func isDropIn(file, folder string) bool { return Within(file, folder) && path.Ext(file) == ".conf" }

// readByCRIO holds for every file in CRI-O's own folder, whatever its name.
func readByCRIO(file string) bool {
	const registries = "/etc/containers/registries.conf"
	return file == "/etc/crio/crio.conf" || Within(file, "/etc/crio/crio.conf.d") || file == registries ||
		path.Dir(file) == registries+".d" && path.Ext(file) == ".conf"
}
