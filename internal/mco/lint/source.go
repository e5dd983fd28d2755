package lint

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	strictjson "sigs.k8s.io/json"

	"github.com/oc-mco/oc-mco/internal/mco"
	"github.com/oc-mco/oc-mco/pkg/ignition"
)

// Remark is a warning about one field of a config.
type Remark struct{ ID, Field, Message string }

// Source finds the mistakes that show in the spec of one config alone.
func Source(config *mco.Config) []Remark {
	remarks := decimalModes(config.Spec.Config.Raw)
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
	refused, unread := refusalsOf(parsed)
	for _, refusal := range refused {
		remarks = append(remarks, Remark{refusal.Failure().ID, "spec.config.storage.files", refusal.Failure().Message})
	}
	for _, file := range unread {
		message := mco.ErrTooIntricate.Error() + ", so it is not known whether the kubelet and CRI-O would start with it; try it on one node"
		remarks = append(remarks, Remark{"file-unread", "spec.config.storage.files[" + file + "]", message})
	}
	if slices.ContainsFunc(parsed.Sections(), func(s ignition.Section) bool { return s.Field == "storage.luks" }) {
		const message = "running nodes accept this and never apply it; for new machines, use the pool create command"
		remarks = append(remarks, Remark{"first-boot-only", "spec.config.storage.luks", message})
	}
	return remarks
}

// UnknownFields finds those of a document that the Go type of its kind lacks.
func UnknownFields[T any](kind string, document json.RawMessage) []Remark {
	problems, _ := strictjson.UnmarshalStrict(document, new(T), strictjson.DisallowUnknownFields)
	var specFields []string
	spec, _ := reflect.TypeFor[T]().FieldByName("Spec")
	for field := range spec.Type.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		specFields = append(specFields, name)
	}
	slices.Sort(specFields)
	var remarks []Remark
	for _, problem := range problems {
		var unknown strictjson.FieldError
		if !errors.As(problem, &unknown) || strings.Split(unknown.FieldPath(), ".")[0] == "status" {
			continue
		}
		field := unknown.FieldPath()
		message := "a " + kind + " has no such field, so it would be dropped or refused"
		if name := strings.TrimPrefix(field, "spec."); kind == mco.KindConfig && slices.Contains([]string{"ignition", "storage", "systemd", "passwd"}, name) {
			message += "; it belongs under spec.config"
		} else if similar := MostSimilar(name, specFields); similar != "" && !strings.ContainsAny(name, ".[") {
			message += "; did you mean spec." + similar + "?"
		}
		remarks = append(remarks, Remark{"unknown-field", field, strings.Replace(message, "a Image", "an Image", 1)})
	}
	return remarks
}

// MostSimilar goes by the longest common start.
func MostSimilar(name string, known []string) (similar string) {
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
