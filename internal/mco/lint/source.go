package lint

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	mcfgv1 "github.com/openshift/api/machineconfiguration/v1"
	strictjson "sigs.k8s.io/json"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Remark is a warning about one field of a config.
type Remark struct{ ID, Field, Message string }

// Source finds the mistakes that show in one config alone. The document is the object as it was written.
func Source(config *mco.Config, document json.RawMessage) []Remark {
	remarks := slices.Concat(unknownFields(document), decimalModes(config.Spec.Config.Raw))
	parsed, err := config.Ignition()
	if err != nil {
		return remarks
	}
	for _, warning := range parsed.Warnings() {
		field := strings.TrimSuffix("spec.config."+warning.Field, ".")
		if message := strings.ToLower(warning.Message); strings.Contains(message, "unused key") || strings.Contains(message, "unrecognized key") {
			message = "Ignition does not know this field and would ignore it (" + warning.Message + "); check its spelling and place"
			remarks = append(remarks, Remark{"unknown-field", field, message})
		}
	}
	for _, file := range parsed.Files() {
		for _, problem := range fileProblems(file) {
			remarks = append(remarks, Remark{problem.ID, "spec.config.storage.files[" + file.Path + "]", problem.Message})
		}
	}
	if slices.ContainsFunc(parsed.Sections(), func(s ignition.Section) bool { return s.Field == "storage.luks" }) {
		const message = "running nodes accept this and never apply it; for new machines, use the pool create command"
		remarks = append(remarks, Remark{"first-boot-only", "spec.config.storage.luks", message})
	}
	return remarks
}

var specFields = []string{"baseOSExtensionsContainerImage", "config", "extensions", "fips", "kernelArguments", "kernelType", "osImageURL"}

func unknownFields(document json.RawMessage) []Remark {
	problems, _ := strictjson.UnmarshalStrict(document, &mcfgv1.MachineConfig{}, strictjson.DisallowUnknownFields)
	var remarks []Remark
	for _, problem := range problems {
		var unknown strictjson.FieldError
		if !errors.As(problem, &unknown) || unknown.FieldPath() == "status" {
			continue
		}
		field := unknown.FieldPath()
		message := "a MachineConfig has no such field, so it would be dropped or refused"
		if name := strings.TrimPrefix(field, "spec."); slices.Contains([]string{"ignition", "storage", "systemd", "passwd"}, name) {
			message += "; it belongs under spec.config"
		} else if similar := mostSimilar(name, specFields); similar != "" {
			message += "; did you mean spec." + similar + "?"
		}
		remarks = append(remarks, Remark{"unknown-field", field, message})
	}
	return remarks
}

// mostSimilar goes by the longest common start.
func mostSimilar(name string, known []string) (similar string) {
	name = strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))
	for length := len(name); length >= 3; length-- {
		if i := slices.IndexFunc(known, func(k string) bool { return strings.HasPrefix(strings.ToLower(k), name[:length]) }); i >= 0 {
			return known[i]
		}
	}
	return ""
}

// decimalModes reads the config as written, since a mode such as 644 keeps it from parsing.
func decimalModes(raw []byte) []Remark {
	var config struct {
		Storage struct{ Files, Directories []struct{ Mode int } }
	}
	_ = json.Unmarshal(raw, &config)
	var remarks []Remark
	for i, entry := range slices.Concat(config.Storage.Files, config.Storage.Directories) {
		meant, err := strconv.ParseInt(strconv.Itoa(entry.Mode), 8, 0)
		// Up to 511 a mode is valid, and these are the ones that nobody means in decimal.
		if err != nil || entry.Mode > 777 || (entry.Mode <= 511 && !slices.Contains([]int{400, 440, 444, 500}, entry.Mode)) {
			continue
		}
		field := fmt.Sprintf("spec.config.storage.files[%d].mode", i)
		if i >= len(config.Storage.Files) {
			field = fmt.Sprintf("spec.config.storage.directories[%d].mode", i-len(config.Storage.Files))
		}
		message := fmt.Sprintf("mode %[1]d is decimal, which is %#[1]o in octal; write 0%[1]d in YAML, or %[2]d", entry.Mode, meant)
		remarks = append(remarks, Remark{"decimal-mode", field, message})
	}
	return remarks
}
